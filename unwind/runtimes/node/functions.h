#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "symbols/source_frame.h"
#include "unwind/runtimes/node/heap.h"

namespace sampler::unwind::node {

// How much of a `SharedFunctionInfo` its mark is made from.
constexpr std::size_t shared_size = 64;

// Tells the function at `shared` from any other that has had its address. A successor's pointers may all be the
// same, but not the id of its script.
std::uint64_t mark_of(const Layout& layout, std::uint64_t shared, attach::Bytes contents, std::uint64_t script_id);

// Where the id of its script is; 0 if it has none.
std::uint64_t script_id_address(const Layout& layout, attach::Bytes contents);

// A hash of the name and place of the function at `shared`, to tell later whether those are still its own. It
// allocates nothing.
std::uint64_t name_hash_of(const Heap& heap, std::uint64_t shared);

struct Script {
  std::uint64_t id = 0;
  std::string name;
  std::uint32_t first_line = 1;
  std::vector<std::uint32_t> line_ends;  // empty if its text could not be read

  // 0 if it is not known.
  std::uint32_t line_at(std::int64_t position) const;
};

struct Function {
  symbols::SourceFrame source;           // with no line
  std::shared_ptr<const Script> script;  // null for one of the runtime's own
  std::int64_t start = 0;
  std::int64_t end = 0;
  HeapEpoch epoch;
  std::uint64_t name_hash = 0;

  // For one that may have been freed before it was read, but whose name is known to be its own.
  Function without_script() const;

  // With the line, if that position in its script is its own.
  symbols::SourceFrame at(std::int64_t position) const;
  // Moved or not.
  bool is_same(const Function& other) const {
    return (script ? script->id : 0) == (other.script ? other.script->id : 0) && start == other.start &&
           end == other.end;
  }
};

// The functions that have been met, by their marks.
class Functions {
 public:
  explicit Functions(const Heap& heap) : heap_(heap) {}

  // The one that was at `shared` when it had that mark. Null if it was moved before it could be read.
  std::shared_ptr<const Function> find(std::uint64_t shared, std::uint64_t mark);
  // The one that is there now.
  std::shared_ptr<const Function> find(std::uint64_t shared) { return find(shared, mark_now(shared)); }

 private:
  std::uint64_t mark_now(std::uint64_t shared) const;
  std::optional<Function> read(std::uint64_t shared);
  void read_scope(std::uint64_t scope, Function& function) const;
  std::shared_ptr<const Script> find_script(std::uint64_t script);

  const Heap& heap_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const Function>> known_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>, std::shared_ptr<const Script>> scripts_;
  std::size_t lines_ = 0;
};

}  // namespace sampler::unwind::node

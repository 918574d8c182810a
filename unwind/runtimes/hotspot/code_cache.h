#pragma once

#include <map>

#include "symbols/address_range.h"
#include "unwind/runtimes/hotspot/methods.h"

namespace sampler::unwind::hotspot {

// A piece of generated code: a compiled method, or some of the VM's stubs.
struct Blob : symbols::AddressRange {
  std::uint64_t address = 0;  // of its header
  std::string name;
  std::int64_t frame_size = 0;       // in bytes, with the return address; not above 0 if it has none
  std::uint64_t frame_complete = 0;  // where its prologue ends
  attach::Time since;                // before this, other code may have had its place

  bool is_adapter() const { return name.find("adapter") != std::string::npos; }

  // The rest is of a compiled method.
  std::shared_ptr<const Method> method;
  std::uint32_t id = 0;
  symbols::Tier tier = symbols::Tier::unknown;
  std::uint64_t entry = 0;
  std::array<std::uint64_t, 2> deopt_handlers{};  // one of which replaces the pc of a frame that must not go on
  std::int64_t original_pc = 0;                   // where that frame then keeps its true pc

  // Where the VM may look at its frame: at each call, and at each poll.
  struct Point {
    std::uint64_t start = 0;
    std::uint32_t scope = 0;
  };
  std::vector<Point> points;
  std::vector<std::uint8_t> scopes;
  std::uint64_t metadata = 0;
  bool has_lost_records = false;  // the points and scopes were freed before they could be read

  bool has_point_at(std::uint64_t pc) const;

  std::uint64_t round = 0;
  bool may_be_unfinished = false;  // it was read for the sake of its predecessor, and may not have run yet
  std::unordered_map<std::uint64_t, std::uint32_t> named;  // its user's notes, by pc
};

class CodeCache {
 public:
  CodeCache(const attach::Process& process, const Layout& layout, Methods& methods, Unloading& unloading);

  // From now on each compiled method is checked once more. Blobs stay where they are until then.
  void start_round();

  bool contains(std::uint64_t pc) const { return symbols::find_holder(heaps_, pc) != nullptr; }

  // Null if there is none.
  Blob* find(std::uint64_t pc);
  Blob* with_header(std::uint64_t address);

  // A part of the interpreter.
  struct Codelet : symbols::AddressRange {
    bool is_method_entry = false;
    bool is_deopt_entry = false;
  };
  const Codelet* codelet_at(std::uint64_t pc) const { return symbols::find_holder(codelets_, pc); }

 private:
  struct Heap : symbols::AddressRange {
    std::uint64_t map = 0;
    unsigned segment_bits = 0;
  };

  void read_codelets();
  std::uint64_t find_header(std::uint64_t pc) const;
  void note_freed(std::uint64_t last_seen);
  bool is_still_there(const Blob& blob) const;
  std::optional<Blob> read_blob(std::uint64_t address);
  void read_compiled(attach::Bytes header, Blob& blob);

  const attach::Process& process_;
  const Layout& layout_;
  Methods& methods_;
  Unloading& unloading_;
  std::vector<Heap> heaps_;
  std::vector<Codelet> codelets_;
  std::map<std::uint64_t, Blob> blobs_;
  std::size_t bytes_ = 0;
  std::uint64_t round_ = 1;
};

}  // namespace sampler::unwind::hotspot

#pragma once

#include <optional>
#include <string>

#include "symbols/source_frame.h"
#include "unwind/runtimes/mono/exports.h"

namespace sampler::unwind::mono {

// The runtime's tables of compiled code, one for each domain. They change while they are read.
class Tables {
 public:
  struct Code : symbols::AddressRange {
    std::uint64_t domain = 0;
    std::uint64_t owner = 0;  // a MonoMethod, or a MonoTrampInfo
    bool is_trampoline = false;
    bool is_dynamic = false;
    std::uint64_t sequence_points = 0;

    bool is_same(const Code& other) const {
      return start == other.start && end == other.end && owner == other.owner;
    }
  };

  // None while the runtime is starting, and for a build in which any of the structures is not as expected.
  static std::optional<Tables> open(const attach::Process& process, const Exports& exports);

  std::optional<Code> find(std::uint64_t address) const;
  // None if it has been freed meanwhile.
  std::optional<symbols::Naming> name(const Code& code) const;

  // That of the module which defines its method, as text. Empty if it is not known.
  std::string module_id(const Code& code) const;

  std::uint64_t root_domain() const { return root_domain_; }
  std::string domain_name(std::uint64_t domain) const;
  std::string class_name(std::uint64_t type) const;

 private:
  // Each from the public function that returns it.
  struct Offsets {
    std::uint64_t domain_name = 0;
    std::uint64_t method_class = 0;
    std::uint64_t method_name = 0;
    std::uint64_t class_image = 0;
    std::uint64_t outer_class = 0;
    std::uint64_t image_name = 0;
    std::uint64_t image_path = 0;
    std::optional<std::uint64_t> image_id;
  };

  explicit Tables(const attach::Process& process) : process_(&process) {}

  bool read_offsets(const Exports& exports);
  bool find_code_table();
  void find_domain_list(const Exports& exports);
  std::vector<std::uint64_t> chunks_of(std::uint64_t domain) const;
  std::optional<Code> code_of(std::uint64_t record, std::uint64_t domain) const;
  std::optional<Code> find_in(std::uint64_t domain, std::uint64_t address) const;
  std::string text_in(std::uint64_t object, std::uint64_t offset) const;

  const attach::Process* process_;
  Offsets offsets_;
  std::uint64_t root_domain_ = 0;
  std::uint64_t table_offset_ = 0;
  std::uint64_t domain_list_ = 0;
  std::uint64_t domain_count_ = 0;
};

}  // namespace sampler::unwind::mono

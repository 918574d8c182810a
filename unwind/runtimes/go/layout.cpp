#include "unwind/runtimes/go/layout.h"

#include "attach/target/registers.h"
#include "unwind/runtimes/data_references.h"
#include "unwind/runtimes/go/runtime_code.h"
#include "unwind/runtimes/go/types.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::go {
namespace {

class LayoutSearch {
 public:
  LayoutSearch(const attach::Process& process, const symbols::MappedCode& code) : process_(process), code_(code) {
    for_each_runtime_function(
        code, [&](std::string_view name, symbols::AddressRange range) { functions_.emplace(name, range); });
  }

  std::optional<Layout> run(std::string& missing) {
    const std::uint64_t g_type = type_used_by("runtime.malg", "goid");
    const Fields g = fields_of(process_, g_type);
    const Field sched = field(g, "sched");
    const Fields gobuf = fields_of(process_, sched.type);
    const Fields m = fields_of(process_, field(g, "m").type);
    const Fields sudog = fields_of(process_, field(g, "waiting").type);
    const auto saved = [&](std::string_view name) { return sched.offset + offset(gobuf, name); };
    layout_.g = {offset(g, "stack"),
                 offset(g, "m"),
                 saved("sp"),
                 saved("pc"),
                 saved("lr"),
                 saved("g"),
                 offset(g, "atomicstatus"),
                 offset(g, "goid"),
                 offset(g, "waitreason"),
                 offset(g, "trackingSeq"),
                 offset(g, "gopc"),
                 offset(g, "startpc"),
                 offset(g, "waiting")};
    layout_.m = {offset(m, "procid"), offset(m, "curg")};
    layout_.sudog = {offset(sudog, "g"), pointer_in(field(sudog, "elem")), pointer_in(field(sudog, "c")),
                     offset(sudog, "waitlink")};
    layout_.element_type = offset(fields_of(process_, type_used_by("runtime.makechan", "elemtype")), "elemtype");
    layout_.known_wrapper = functions_["runtime.deferreturn"].start;
    require(find_allgs(), "allgs");
    require(find_wait_reasons(), "waitReasonStrings");
    require(find_module_data(g_type), "firstmoduledata");
    missing = missing_;
    return missing.empty() ? std::optional(layout_) : std::nullopt;
  }

 private:
  void require(bool is_found, std::string_view name) {
    if (!is_found && missing_.empty()) missing_ = name;
  }

  Field field(const Fields& fields, std::string_view name) {
    const auto found = fields.find(name);
    const bool is_found = found != fields.end() && found->second.offset <= Layout::largest_offset;
    require(is_found, name);
    return is_found ? found->second : Field();
  }

  std::uint64_t offset(const Fields& fields, std::string_view name) { return field(fields, name).offset; }

  // Go 1.26 may hide it from the collector, and keeps it as a number too.
  std::uint64_t pointer_in(const Field& holder) {
    Field inner = holder;
    for (const char* name : {"maybeTraceablePtr", "vu"}) {
      if (const Fields fields = fields_of(process_, inner.type); fields.contains(name))
        inner = {inner.offset + offset(fields, name), field(fields, name).type};
    }
    return inner.offset;
  }

  std::vector<std::uint64_t> references_of(std::string_view function) {
    const auto [start, end] = functions_[function];
    const attach::Bytes code = attach::slice(code_.module->code_at(start - code_.bias), 0, end - start);
    const bool is_x86_64 = attach::reg::return_address == attach::reg::pc;
    return is_x86_64 ? x86_64_references(code, start) : arm64_references(code, start);
  }

  std::uint64_t type_used_by(std::string_view function, std::string_view with_field) {
    for (const std::uint64_t address : references_of(function)) {
      if (fields_of(process_, address).contains(with_field)) return address;
    }
    return 0;
  }

  // A slice, whose capacity is used too. A goroutine's record points to itself.
  bool find_allgs() {
    const std::vector<std::uint64_t> used = references_of("runtime.allgadd");
    return std::ranges::any_of(used, [&](std::uint64_t address) {
      const std::uint64_t first = word_at(process_, word_at(process_, address));
      layout_.allgs = address;
      return std::ranges::count(used, address + 16) > 0 && first != 0 &&
             word_at(process_, first + layout_.g.self) == first;
    });
  }

  // Their numbers change from version to version. The first is empty.
  bool find_wait_reasons() {
    constexpr std::size_t most = 128;
    constexpr std::uint64_t longest = 64;
    // The second function has the first inlined, unless the program was built for a debugger.
    std::vector<std::uint64_t> used = references_of("runtime.waitReason.String");
    std::ranges::copy(references_of("runtime.goroutineheader"), std::back_inserter(used));
    return std::ranges::any_of(used, [&](std::uint64_t address) {
      const std::vector<std::uint64_t> words = words_at(process_, address, 2 * most);
      std::vector<std::string>& reasons = layout_.wait_reasons;
      reasons.clear();
      for (std::size_t at = 0; at + 2 <= words.size() && words[at + 1] <= longest; at += 2) {
        const std::vector<std::uint8_t> text = process_.read_bytes(words[at], words[at + 1]);
        reasons.emplace_back(text.begin(), text.end());
      }
      return std::ranges::count(reasons, "chan receive") > 0 && reasons.front().empty();
    });
  }

  // Its `types` is the word that gives `g` its name. `etypes` follows, from Go 1.27 after a length.
  bool find_module_data(std::uint64_t g_type) {
    constexpr std::size_t earliest = 35;
    constexpr std::size_t size = 48;
    return std::ranges::any_of(references_of("runtime.modulesinit"), [&](std::uint64_t address) {
      const std::vector<std::uint64_t> words = words_at(process_, address, size);
      layout_.module_data = address;
      for (std::size_t at = earliest; at + 2 < words.size(); ++at) {
        layout_.types = {words[at], words[at + 1] > words[at] ? words[at + 1] : words[at + 2]};
        if (name_of_type(process_, layout_.types, g_type) == "runtime.g") return true;
      }
      return false;
    });
  }

  const attach::Process& process_;
  const symbols::MappedCode& code_;
  std::map<std::string_view, symbols::AddressRange> functions_;
  Layout layout_;
  std::string missing_;
};

}  // namespace

std::optional<Layout> find_layout(const attach::Process& process, const symbols::MappedCode& code,
                                  std::string& missing) {
  return LayoutSearch(process, code).run(missing);
}

}  // namespace sampler::unwind::go

#include "unwind/runtimes/ruby/layout.h"

#include "unwind/runtimes/data_references.h"
#include "unwind/runtimes/ruby/objects.h"
#include "unwind/runtimes/ruby/threads.h"
#include "unwind/x86_64/byte_pattern.h"
#include "unwind/x86_64/frame_shape.h"

namespace sampler::unwind::ruby {
namespace {

using symbols::AddressRange;

attach::Bytes code_of(const symbols::Module& library, AddressRange function) {
  return attach::slice(library.code_at(function.start), 0, function.end - function.start);
}

// A stripped library names only what it exports, but some of that leads to the rest.
class Exports {
 public:
  explicit Exports(const symbols::MappedCode& library) : library_(*library.module), bias_(library.bias) {}

  AddressRange operator[](std::string_view name) const { return library_.exported(name).value_or(AddressRange()); }

  // The functions that it calls or jumps to, in the order of its code.
  std::vector<AddressRange> callees_of(AddressRange function) {
    std::vector<AddressRange> callees;
    const attach::Bytes code = code_of(library_, function);
    for (std::uint64_t at = function.start; at < function.start + code.size();) {
      const auto effect = decoder_.decode(code.subspan(at - function.start), at, {});
      if (!effect) break;
      at = effect->end;
      const auto callee = effect->target ? library_.unwind_range(*effect->target) : std::nullopt;
      if (callee && callee->start == effect->target && !library_.is_stub(callee->start)) callees.push_back(*callee);
    }
    return callees;
  }

  std::vector<std::uint64_t> data_of(AddressRange function) const {
    return x86_64_references(code_of(library_, function), bias_ + function.start);
  }

 private:
  symbols::Module& library_;
  std::uint64_t bias_;
  InstructionDecoder decoder_;
};

// The function reads the VM's address from a variable, perhaps by way of another.
std::uint64_t find_vm_address(const attach::Process& process, const Exports& exports) {
  for (const std::uint64_t variable : exports.data_of(exports["rb_during_gc"])) {
    for (const std::uint64_t vm : {word_at(process, variable), word_at(process, word_at(process, variable))}) {
      if (vm != 0 && word_at(process, word_at(process, vm + main_thread_in_vm) + vm_in_thread) == vm) return vm;
    }
  }
  return 0;
}

// mov SPACE(%rax), %rax; movzbl FLAGS(%rax), %eax; shr $5, %al
std::uint64_t find_collector_flag(const attach::Process& process, attach::Bytes during_gc, std::uint64_t vm) {
  const std::size_t space = find_pattern(during_gc, {0x48, 0x8b, 0x80});
  const attach::Bytes rest = attach::slice(during_gc, space + 7);
  const std::size_t flags = find_pattern(rest, {0x0f, 0xb6, 0x40});
  if (flags + 4 > rest.size() || find_pattern(rest, {0xc0, 0xe8, 0x05}) == rest.size()) return 0;
  const std::uint64_t address =
      word_at(process, vm + attach::ByteReader(during_gc, space + 3).read<std::uint32_t>());
  return address != 0 ? address + rest[flags + 3] : 0;
}

// It is the third word of a structure. An operator's own letter is its number.
std::uint64_t find_symbols(const attach::Process& process, Exports& exports, Layout layout) {
  std::vector<AddressRange> functions = exports.callees_of(exports["rb_id2str"]);
  functions.push_back(exports["rb_id2str"]);
  for (const AddressRange function : functions) {
    for (const std::uint64_t variable : exports.data_of(function)) {
      for (const std::uint64_t address : {variable, variable + 16, word_at(process, variable) + 16}) {
        layout.symbols = address;
        if (Objects(process, layout).is_named('+', "+")) return address;
      }
    }
  }
  return 0;
}

// From 3.3 it is not exported. It is the last that both of these call.
AddressRange find_main_loop(Exports& exports) {
  if (const AddressRange own = exports["rb_vm_exec"]; own.start != 0) return own;
  const std::vector<AddressRange> of_main = exports.callees_of(exports["rb_iseq_eval_main"]);
  AddressRange found;
  for (const AddressRange callee : exports.callees_of(exports["rb_iseq_eval"])) {
    if (std::ranges::count(of_main, callee.start, &AddressRange::start) > 0) found = callee;
  }
  return found;
}

}  // namespace

std::string version_of(symbols::Module& library) {
  const auto text = library.exported("ruby_version");
  return text ? std::string(attach::text_at(library.code_at(text->start), 0).substr(0, 32)) : "";
}

// What each version has changed, from its `vm_core.h`, `ractor_core.h` and `internal/class.h`.
std::optional<Layout> layout_of(std::string_view version) {
  unsigned number = 0;
  unsigned part = 0;
  for (const char letter : version) {
    if (letter == '.')
      number = 100 * (number + std::exchange(part, 0));
    else
      part = 10 * part + static_cast<unsigned>(letter - '0');
  }
  number += part;
  if ((number < 30100 || number >= 30500) && number / 100 != 400) return std::nullopt;
  Layout layout = {number, 64, 120, {40, 80, 92, 168, 264, 280, 352}, 32, {1U << 12}};
  if (number >= 30200) {
    layout.line_table = 112;
    layout.thread = {48, 8, 112, 120, 216, 232, 304};
  }
  if (number >= 30300) {
    layout.frame_size = 56;
    layout.thread = {48, 16, 240, 248, 344, 360, 432};
    layout.lock_owner = 72;
    layout.klass = {1U << 12, 152, 128};
  }
  if (number >= 30400) {
    layout.thread = {48, 16, 240, 248, 344, 376, 448};
    layout.klass.is_singleton = 1U << 13;
  }
  if (number >= 40000) {
    layout.thread = {48, 16, 248, 256, 352, 384, 448};
    layout.klass.attached = 136;
  }
  if (number >= 40006) layout.thread = {48, 16, 256, 264, 360, 392, 456};
  return layout;
}

// The main ractor and its main thread are the first on their lists, which tells where the links lie.
bool find_vm(const attach::Process& process, const symbols::MappedCode& library, Layout& layout) {
  constexpr std::uint64_t largest_ractor = 1024;
  constexpr std::uint64_t thread_in_context = 48;
  Exports exports(library);
  layout.vm = find_vm_address(process, exports);
  if (layout.vm == 0) return false;
  const std::uint64_t ractor = word_at(process, layout.vm + main_ractor_in_vm);
  const std::uint64_t thread = word_at(process, layout.vm + main_thread_in_vm);
  layout.link_in_ractor = word_at(process, layout.vm + ractors_in_vm) - ractor;
  layout.threads_in_ractor = word_at(process, thread + 8) - ractor;
  if (layout.link_in_ractor > largest_ractor || layout.threads_in_ractor > largest_ractor ||
      word_at(process, word_at(process, thread + layout.thread.context) + thread_in_context) != thread)
    return false;
  layout.is_collecting = find_collector_flag(process, code_of(*library.module, exports["rb_during_gc"]), layout.vm);
  layout.symbols = find_symbols(process, exports, layout);
  layout.main_loop = find_main_loop(exports);
  const Objects objects(process, layout);
  if (layout.version < 30300) {
    const std::uint64_t object_class = word_at(process, library.bias + exports["rb_cObject"].start);
    layout.klass.path = objects.id_of_variable(object_class, "__classpath__");
    layout.klass.attached = objects.id_of_variable(word_at(process, object_class + 8), "__attached__");
    if (layout.klass.path == 0 || layout.klass.attached == 0) return false;
  }
  // Patch releases have moved these.
  const std::uint64_t name = word_at(process, thread + layout.thread.name);
  const std::uint64_t owner = lock_owner_of(process, layout, ractor);
  const bool has_name = name == (layout.version < 30200 ? 8 : 4) || objects.text(name).address != 0;
  return has_name && (owner == 0 || word_at(process, owner + vm_in_thread) == layout.vm) && layout.symbols != 0 &&
         layout.main_loop.start != 0;
}

}  // namespace sampler::unwind::ruby

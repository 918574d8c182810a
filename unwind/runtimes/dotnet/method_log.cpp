#include "unwind/runtimes/dotnet/method_log.h"

#include "symbols/clr/compiler_records.h"
#include "symbols/clr/managed_names.h"

namespace sampler::unwind::dotnet {
namespace {

using attach::Time;
using symbols::ByteReader;
using symbols::Tier;

enum EventId : std::uint32_t {
  method_load = 143,
  method_unload,
  module_load = 152,
  module_unload,
  assembly_load,
  assembly_unload,
  il_map = 190,
  listed_method = Event::in_rundown + 144,
  listed_il_map = Event::in_rundown + 150,
  listed_module = Event::in_rundown + 154,
  listed_assembly = Event::in_rundown + 156,
  listed_domain = Event::in_rundown + 158,
};

constexpr std::uint32_t is_dynamic = 1;
constexpr std::uint32_t is_compiled_by_jit = 8;
constexpr std::size_t most_methods = 1'000'000;
constexpr std::size_t most_modules = 100'000;

// Unoptimised code of a debug build counts as tier0, and code that is optimised at once as tier1.
Tier tier_of(std::uint32_t flags) {
  if ((flags & is_compiled_by_jit) == 0) return Tier::precompiled;
  constexpr std::array tiers = {Tier::unknown, Tier::tier0, Tier::tier1, Tier::tier0,
                                Tier::tier1,   Tier::osr,   Tier::tier0, Tier::tier1};
  return tiers[flags >> 7 & 7];
}

template <typename Item>
const std::shared_ptr<Item>& item_of(std::unordered_map<std::uint64_t, std::shared_ptr<Item>>& items,
                                     std::uint64_t id) {
  if (items.size() > most_modules) items.clear();
  std::shared_ptr<Item>& item = items[id];
  if (!item) item = std::make_shared<Item>();
  return item;
}

}  // namespace

bool MethodLog::Method::may_be_unloaded() const {
  return (flags & is_dynamic) != 0 || module->assembly->is_collectible;
}

void MethodLog::add(const Event& event, Time listening_since) {
  ByteReader reader(event.payload);
  switch (event.id) {
    case method_load:
    case method_unload:
    case listed_method: return add_method(event, listening_since);
    case il_map:
    case listed_il_map: return add_il_offsets(event);
    case module_load:
    case listed_module: return add_module(event);
    case assembly_load:
    case listed_assembly: return add_assembly(event);
    case module_unload: modules_.erase(reader.read<std::uint64_t>()); return;
    case assembly_unload: assemblies_.erase(reader.read<std::uint64_t>()); return;
    case listed_domain:
      reader.take(12);
      domain_ = attach::read_utf16(reader);
      return;
    default: return;
  }
}

void MethodLog::add_method(const Event& event, Time listening_since) {
  ByteReader reader(event.payload);
  const auto [id, module, start] = reader.read<std::array<std::uint64_t, 3>>();
  const auto [size, token, flags] = reader.read<std::array<std::uint32_t, 3>>();
  const symbols::AddressRange range = {start, start + size};
  const bool is_wanted = (flags & is_compiled_by_jit) != 0 || precompiled_ == Precompiled::kept;
  if (!is_wanted || range.end <= range.start || table_.size() >= most_methods) return;
  Method method = {
      id, token, flags, attach::read_utf16(reader), attach::read_utf16(reader), item_of(modules_, module)};
  if (!reader.ok()) return;
  if (event.id == listed_method && next_in_rundown_.first == id)
    method.il_offsets = std::exchange(next_in_rundown_, {}).second;

  const Entry* known = table_.latest(start);
  if (event.id == method_load) {
    table_.add(range, event.time, std::move(method));
    if (last_compiled_.size() > attach::max_threads) last_compiled_.clear();
    last_compiled_[event.thread] = start;
  } else if (known == nullptr || known->start != start || known->code.id != id) {
    const bool is_transient =
        event.id == method_unload || ((flags & is_dynamic) != 0 && !method.name.starts_with("IL_STUB"));
    const Time since = known != nullptr ? event.time : is_transient ? listening_since : Time::min();
    table_.add(range, since, std::move(method));
  }
  if (event.id == method_unload) table_.retire(range, event.time);
}

// It follows the event for its method, but in a rundown comes before that.
void MethodLog::add_il_offsets(const Event& event) {
  constexpr std::size_t most_offsets = 100'000;
  ByteReader reader(event.payload);
  const auto id = reader.read<std::uint64_t>();
  reader.take(9);
  const auto count = reader.read<std::uint16_t>();
  ByteReader offsets(reader.take(4 * count));
  ByteReader starts(reader.take(4 * count));

  std::vector<symbols::IlPlace>* list = &next_in_rundown_.second;
  if (event.id == il_map) {
    const auto start = last_compiled_.find(event.thread);
    Entry* entry = start != last_compiled_.end() ? table_.latest(start->second) : nullptr;
    if (entry == nullptr || entry->code.id != id) return;
    list = &entry->code.il_offsets;
  } else if (std::exchange(next_in_rundown_.first, id) != id) {
    list->clear();
  }
  while (!starts.at_end() && list->size() < most_offsets) {
    const auto start = starts.read<std::uint32_t>();
    symbols::add_il_place(start, offsets.read<std::uint32_t>(), 0, *list);
  }
}

void MethodLog::add_module(const Event& event) {
  ByteReader reader(event.payload);
  const auto [id, assembly, flags] = reader.read<std::array<std::uint64_t, 3>>();
  LoadedModule& module = *item_of(modules_, id);
  module.assembly = item_of(assemblies_, assembly);
  module.path = attach::read_utf16(reader);
  attach::read_utf16(reader);
  reader.take(2);
  const attach::Bytes pdb_id = reader.take(16);
  module.pdb_id.assign(pdb_id.begin(), pdb_id.end());
}

void MethodLog::add_assembly(const Event& event) {
  constexpr std::uint32_t collectible = 8;
  ByteReader reader(event.payload);
  LoadedAssembly& assembly = *item_of(assemblies_, reader.read<std::uint64_t>());
  reader.take(16);
  assembly.is_collectible = (reader.read<std::uint32_t>() & collectible) != 0;
  const std::string full_name = attach::read_utf16(reader);
  assembly.name = full_name.substr(0, full_name.find(", Version="));
}

const symbols::LineFinder& MethodLog::lines_of(LoadedModule& module) const {
  if (!module.lines) {
    const auto file = symbols::PeFile::open(context_.process->open_own_file(module.path));
    module.lines = context_.modules.pdb_search(context_.process, module.path).find(file.get(), module.pdb_id);
  }
  return *module.lines;
}

Frame MethodLog::frame_in(Entry& entry, std::uint64_t address, const symbols::CodeSource* source) {
  Method& method = entry.code;
  if (method.named) return context_.frame_in(*method.named, address - entry.start);
  symbols::Naming naming = {{symbols::SourceFrame()}, true};
  symbols::name_method(method.type, method.name, naming.frames[0], naming.origin);
  naming.origin.tier = tier_of(method.flags);
  naming.origin.assembly = method.module->assembly->name;
  naming.origin.path = method.module->path;

  symbols::JitModule::Lines lines;
  if (source != nullptr) {
    lines = *source;
  } else if ((method.flags & is_dynamic) == 0 && lines_of(*method.module)) {
    symbols::sort_by_start(method.il_offsets);
    lines =
        symbols::CodeSource{{{method.token & 0xff'ffff, lines_of(*method.module)}}, std::move(method.il_offsets)};
  }
  method.named = context_.add_method(std::move(naming), std::move(lines));
  return context_.frame_in(*method.named, address - entry.start);
}

}  // namespace sampler::unwind::dotnet

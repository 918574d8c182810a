#include "unwind/runtimes/node/wasm_code.h"

#include "unwind/runtimes/node/wasm_names.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::node {
namespace {

// Of a `std::map`, whose root's parent is the word before the pointer to that root.
struct MapNode {
  std::uint64_t colour = 0, parent = 0, left = 0, right = 0, key = 0;
  std::array<std::uint64_t, 2> value{};
};

// A record of code begins with these.
constexpr std::uint64_t module_in_code = 0;
constexpr std::uint64_t instructions_in_code = 8;

}  // namespace

void WasmCode::start_round() {
  constexpr std::size_t most_modules = 64;
  roots_.reset();
  found_.clear();
  if (modules_.size() > most_modules) modules_.clear();
}

// 0 if there is none.
std::uint64_t WasmCode::node_at_or_below(std::uint64_t root, std::uint64_t key) const {
  constexpr int deepest = 64;
  std::uint64_t found = 0;
  for (int depth = 0; may_be_pointer(root) && depth < deepest; ++depth) {
    const auto node = value_at<MapNode>(heap_.process, root);
    if (node.key <= key) found = root;
    root = node.key <= key ? node.right : node.left;
  }
  return found;
}

// Those of the maps in a structure, of which `words` is a copy.
std::vector<std::uint64_t> WasmCode::roots_in(std::uint64_t address, std::span<const std::uint64_t> words) const {
  std::vector<std::uint64_t> roots;
  for (std::size_t index = 1; index < words.size(); ++index) {
    if (may_be_pointer(words[index]) && word_at(heap_.process, words[index] + 8) == address + 8 * (index - 1))
      roots.push_back(words[index]);
  }
  return roots;
}

// One map of the process has the end and the module of each range of code, by its start.
std::uint64_t WasmCode::module_at(std::uint64_t pc) {
  constexpr std::size_t manager_words = 16;
  if (!roots_) {
    const std::uint64_t manager = word_at(heap_.process, heap_.layout.wasm.state);
    roots_ = roots_in(manager, words_at(heap_.process, manager, manager_words));
  }
  for (const std::uint64_t root : *roots_) {
    const auto [end, module] = value_at<MapNode>(heap_.process, node_at_or_below(root, pc)).value;
    if (pc < end) return module;
  }
  return 0;
}

// Its bytes begin with a magic number. A successor may have all the same addresses, but other names at its end.
WasmCode::Module& WasmCode::read_module(std::uint64_t address, std::span<const std::uint64_t> words) {
  constexpr std::uint64_t magic = 0x1'6d73'6100;
  Module& module = modules_[address];
  for (const std::uint64_t word : words) {
    const auto [bytes, size] = may_be_pointer(word) ? value_at<std::array<std::uint64_t, 2>>(heap_.process, word)
                                                    : std::array<std::uint64_t, 2>();
    if (size >> 32 != 0 || word_at(heap_.process, bytes) != magic) continue;
    const std::uint64_t tail = std::min<std::uint64_t>(size, 4096);
    const std::uint64_t mark = mix_in(mix({bytes, size}), heap_.process.read_bytes(bytes + size - tail, tail));
    if (mark == module.mark) return module;
    module = {mark, {}, read_wasm_names(heap_.process, bytes, size)};
    module.epoch = heap_.epoch();
    return module;
  }
  return module = {};
}

// New code is on a list until V8 itself looks for some.
void WasmCode::read_lists(std::uint64_t address, std::span<const std::uint64_t> words, Module& module) const {
  constexpr std::uint64_t most_functions = 1U << 20;
  for (std::size_t index = 0; index + 2 < words.size(); ++index) {
    const std::uint64_t start = words[index];
    const std::uint64_t count = (words[index + 1] - start) / 8;
    if (!may_be_pointer(start) || count == 0 || count > most_functions || words[index + 2] < words[index + 1] ||
        word_at(heap_.process, word_at(heap_.process, start) + module_in_code) != address)
      continue;
    const auto [old_start, old_count] = std::exchange(module.lists[index], {start, count});
    const std::size_t known = old_start == start && old_count <= count ? old_count : 0;
    std::vector<std::uint64_t> records = words_at(heap_.process, start + 8 * known, count - known);
    std::vector<std::array<std::uint64_t, 2>> starts(records.size());
    heap_.process.read_each(records, {reinterpret_cast<std::uint8_t*>(starts.data()), 16 * starts.size()});
    for (std::size_t each = 0; each < records.size() && module.listed.size() < most_functions; ++each)
      module.listed[starts[each][instructions_in_code / 8]] = records[each];
  }
}

std::optional<WasmCode::Found> WasmCode::read(std::uint64_t pc) {
  constexpr std::size_t module_words = 80;
  const std::uint64_t address = module_at(pc);
  if (address == 0) return std::nullopt;
  const std::vector<std::uint64_t> words = words_at(heap_.process, address, module_words);
  Module& module = read_module(address, words);
  std::vector<std::uint64_t> records;
  for (const std::uint64_t root : roots_in(address, words))
    records.push_back(value_at<MapNode>(heap_.process, node_at_or_below(root, pc)).value[0]);
  read_lists(address, words, module);
  if (const auto above = module.listed.upper_bound(pc); above != module.listed.begin())
    records.push_back(std::prev(above)->second);
  for (const std::uint64_t record : records) {
    const auto fields = value_at<std::array<std::uint8_t, 64>>(heap_.process, record);
    const auto number_at = [&](std::uint64_t offset) {
      return attach::ByteReader(fields, offset).read<std::uint32_t>();
    };
    const std::uint64_t start = word_in(fields, instructions_in_code);
    const symbols::AddressRange range = {start, start + number_at(heap_.layout.wasm.size)};
    const std::uint32_t index = number_at(heap_.layout.wasm.index);
    // The table of jumps has no index.
    if (word_in(fields, module_in_code) != address || !range.contains(pc) || index == UINT32_MAX ||
        module.mark == 0)
      continue;
    const auto name = module.names.find(index);
    return Found{
        {range, name != module.names.end() ? name->second : "wasm-function[" + std::to_string(index) + "]"},
        module.epoch};
  }
  return std::nullopt;
}

std::optional<WasmFunction> WasmCode::find(std::uint64_t pc, const HeapEpoch& sample) {
  if (heap_.layout.wasm.state == 0 || (roots_ && roots_->empty())) return std::nullopt;
  const auto [entry, is_new] = found_.try_emplace(pc);
  if (is_new) entry->second = read(pc);
  return entry->second && entry->second->epoch.holds_for(sample) ? std::optional(entry->second->function)
                                                                 : std::nullopt;
}

}  // namespace sampler::unwind::node

#include "unwind/runtimes/dotnet/thread_store.h"

#include <fmt/core.h>

#include <charconv>
#include <unordered_set>

#include "attach/sampling_stats.h"
#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::dotnet {
namespace {

struct ContractDescriptor {
  static constexpr std::uint64_t expected_magic = 0x43'4144'4343'4e44;  // "DNCCDAC"

  std::uint64_t magic;
  std::uint32_t flags;
  std::uint32_t text_size;
  std::uint64_t text;
  std::uint64_t pointer_count;
  std::uint64_t pointers;
};

// The contract is JSON without spaces: "Thread":{"OSId":296,"LinkNext":[112,"pointer"]}
std::optional<std::uint64_t> number_in_contract(std::string_view text, std::string_view group,
                                                std::string_view field) {
  const auto skip_past = [&](const std::string& key) {
    const std::size_t at = text.find(key);
    text = at == std::string_view::npos ? "" : text.substr(at + key.size());
  };
  skip_past(fmt::format("\"{}\":{{", group));
  text = text.substr(0, text.find('}'));
  skip_past(fmt::format("\"{}\":", field));
  while (text.starts_with('[')) text.remove_prefix(1);
  std::uint16_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

Published Published::in(const symbols::MappedCode& library, unsigned major_version) {
  Published published = {.dac_base = major_version < 8 ? library.bias : 0};
  if (const auto table = library.module->exported("g_dacTable"))
    published.dac_table = {library.bias + table->start, library.bias + table->end};
  if (const auto contract = library.module->exported("DotNetRuntimeContractDescriptor"))
    published.contract = library.bias + contract->start;
  return published;
}

ThreadStore::ThreadStore(const attach::Process& process, const Published& published, const Layout& layout,
                         std::uint64_t store)
    : process_(&process), layout_(layout), store_(store) {
  constexpr std::uint64_t most_variables = 256;
  const symbols::AddressRange& table = published.dac_table;
  variables_ = words_at(process, table.start, std::min((table.end - table.start) / 8, most_variables));
  if (published.dac_base == 0) return;
  for (const std::uint64_t pair : std::exchange(variables_, {}))
    variables_.insert(variables_.end(),
                      {published.dac_base + (pair & UINT32_MAX), published.dac_base + (pair >> 32)});
}

std::optional<ThreadStore> ThreadStore::open(const attach::Process& process, const Published& published) {
  const Layout of_dotnet_6 = {.link = 240, .id = 432, .object_handle = 440, .locks_have_thread_ids = false};
  ThreadStore store(process, published, published.dac_base != 0 ? of_dotnet_6 : Layout(), 0);
  const bool is_found = published.contract != 0 ? store.read_contract(published.contract) : store.find_store();
  return is_found ? std::optional(store) : std::nullopt;
}

bool ThreadStore::read_contract(std::uint64_t descriptor) {
  constexpr std::uint32_t longest = 1U << 20;
  const auto contract = value_at<ContractDescriptor>(*process_, descriptor);
  if (contract.magic != ContractDescriptor::expected_magic) return false;
  const std::vector<std::uint8_t> bytes =
      process_->read_bytes(contract.text, std::min(contract.text_size, longest));
  const std::string text(bytes.begin(), bytes.end());
  bool has_all = true;
  const auto need = [&](std::string_view group, std::string_view field) {
    const auto number = number_in_contract(text, group, field);
    has_all = has_all && number;
    return number.value_or(0);
  };
  // A sync block starts with its monitor, which the contract leaves out. This field is the next.
  constexpr std::uint64_t monitor_size = 56;
  layout_ = {need("ThreadStore", "FirstThreadLink"),
             need("Thread", "LinkNext"),
             need("Thread", "Id"),
             need("Thread", "OSId"),
             need("Thread", "GCHandle"),
             number_in_contract(text, "Thread", "ThreadLocalDataPtr"),
             number_in_contract(text, "SyncBlock", "InteropInfo") == monitor_size};
  store_ = word_at(*process_, word_at(*process_, contract.pointers + 8 * need("globals", "ThreadStore")));
  return has_all && store_ != 0;
}

// The store's list points at its own head, and has the finalizer's thread, which is one of the variables.
// What lies behind another variable may look like the head of a list too.
bool ThreadStore::find_store() {
  const std::vector<std::uint64_t> values = globals();
  for (const std::uint64_t value : values) {
    store_ = value;
    const std::uint64_t head = store_ + layout_.first_link;
    if (!may_be_pointer(store_) || word_at(*process_, head + 8) != head) continue;
    const auto is_variable = [&](const ManagedThread& thread) {
      return std::ranges::count(values, thread.address) > 0;
    };
    if (std::ranges::any_of(list(), is_variable)) return true;
  }
  return false;
}

std::vector<std::uint64_t> ThreadStore::globals() const {
  std::vector<std::uint64_t> values(variables_.size());
  process_->read_each(variables_, {reinterpret_cast<std::uint8_t*>(values.data()), 8 * values.size()});
  return values;
}

std::vector<ManagedThread> ThreadStore::list() const {
  // A thread that has ended has a mark in place of its id.
  constexpr std::uint64_t highest_id = 1U << 22;
  const std::size_t size = std::max({layout_.link, layout_.managed_id, layout_.id, layout_.object_handle}) + 8;
  std::vector<ManagedThread> threads;
  std::unordered_set<std::uint64_t> seen;
  std::uint64_t link = word_at(*process_, store_ + layout_.first_link);
  while (link != 0 && seen.size() < attach::max_threads && seen.insert(link).second) {
    const std::uint64_t address = link - layout_.link;
    const std::vector<std::uint8_t> fields = process_->read_bytes(address, size);
    if (const std::uint64_t id = word_in(fields, layout_.id); id != 0 && id <= highest_id) {
      threads.push_back({address, static_cast<attach::ThreadId>(id),
                         static_cast<std::uint32_t>(word_in(fields, layout_.managed_id)),
                         word_in(fields, layout_.object_handle)});
    }
    link = word_in(fields, layout_.link);
  }
  return threads;
}

// The managed Thread points back at the native one. A collection may move it, and its name.
std::string ThreadStore::name_of(const ManagedThread& thread) const {
  constexpr std::uint32_t longest = 512;
  constexpr std::size_t name_field = 3;
  constexpr std::uint32_t size_bits = 0x8000'ffff;
  constexpr std::uint32_t of_two_byte_elements = 0x8000'0002;
  const auto read_fields = [&] { return words_at(*process_, word_at(*process_, thread.object_handle), 8); };
  const std::vector<std::uint64_t> fields = read_fields();
  if (fields.size() < 8 || std::ranges::count(fields, thread.address) == 0 || fields[name_field] == 0) return {};
  const auto [type, length] = value_at<std::array<std::uint64_t, 2>>(*process_, fields[name_field]);
  if ((value_at<std::uint32_t>(*process_, type) & size_bits) != of_two_byte_elements) return {};
  const std::uint32_t letters = std::min(static_cast<std::uint32_t>(length), longest);
  const std::string name = attach::from_utf16(process_->read_bytes(fields[name_field] + 12, 2 * letters));
  const std::vector<std::uint64_t> later = read_fields();
  return later.size() == fields.size() && later[name_field] == fields[name_field] ? name : "";
}

}  // namespace sampler::unwind::dotnet

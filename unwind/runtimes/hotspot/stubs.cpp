#include "unwind/runtimes/hotspot/stubs.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {
namespace {

// The VM's StubCodeDesc.
struct StubRecord {
  std::uint64_t next = 0;
  std::uint64_t group = 0;
  std::uint64_t name = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;  // 0 while it is being generated
};

constexpr std::uint64_t largest_stub = 1U << 20;
constexpr std::size_t most_stubs = 2048;

// The latest first. It ends at the first that makes no sense.
std::vector<StubRecord> records_from(const attach::Process& process, const Layout& layout, std::uint64_t head) {
  std::vector<StubRecord> records;
  for (std::uint64_t at = head; may_be_pointer(at) && records.size() < most_stubs; at = records.back().next) {
    auto record = value_at<StubRecord>(process, at);
    // JDK 8 has a number before the addresses.
    if (layout.version == 8 && record.name != 0)
      record.start = std::exchange(record.end, word_at(process, at + sizeof record));
    if (record.start == 0 || record.name == 0 || (record.end != 0 && record.end - record.start > largest_stub))
      break;
    records.push_back(record);
  }
  return records;
}

std::uint64_t find_frame_complete(const attach::Process& process, const StubRecord& record) {
  constexpr std::uint64_t longest_start = 64;
  const std::vector<std::uint8_t> code =
      process.read_bytes(record.start, std::min(record.end - record.start, longest_start));
  const auto offset = frame_complete_in(code);
  return offset ? record.start + *offset : UINT64_MAX;
}

}  // namespace

// The linker puts it near the variables of StubRoutines. It is the list that has the way from C++ into Java.
std::uint64_t Stubs::find_list() const {
  constexpr std::uint64_t reach = 8192;
  const std::uint64_t start = layout_.stub_variables - reach;
  const std::vector<std::uint64_t> words = words_at(process_, start, 2 * reach / 8);
  const auto is_call_stub = [&](const StubRecord& record) {
    return symbols::AddressRange{record.start, record.end}.contains(layout_.call_stub_return) &&
           name_at(process_, record.name).starts_with("call_stub");
  };
  std::size_t budget = 4 * most_stubs;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::vector<StubRecord> records = records_from(process_, layout_, words[index]);
    if (std::ranges::any_of(records, is_call_stub)) return start + 8 * index;
    if (records.size() >= budget) break;
    budget -= records.size();
  }
  return 0;
}

void Stubs::catch_up() {
  if (!list_) list_ = find_list();
  const std::uint64_t head = word_at(process_, *list_);
  if (head == 0 || head == head_) return;
  const std::vector<StubRecord> records = records_from(process_, layout_, head);
  if (records.empty()) return;
  if (records.front().end != 0) head_ = head;
  stubs_.clear();
  for (const StubRecord& record : records) {
    if (record.end > record.start)
      stubs_.push_back(
          {{record.start, record.end}, name_at(process_, record.name), find_frame_complete(process_, record)});
  }
  symbols::sort_by_start(stubs_);
  for (const Stub& stub : stubs_) {
    if (stub.name == "cont_returnBarrier" || stub.name == "Cont thaw return barrier") return_barrier_ = stub.start;
  }
}

}  // namespace sampler::unwind::hotspot

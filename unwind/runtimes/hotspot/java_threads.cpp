#include "unwind/runtimes/hotspot/java_threads.h"

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::hotspot {

namespace {

// The VM makes a new list for each change, and frees the old one. Until JDK 11 it links the threads themselves.
std::vector<std::uint64_t> list_records(const attach::Process& process, const Layout& layout) {
  constexpr std::uint32_t most_threads = 100'000;
  std::vector<std::uint64_t> records;
  if (layout.thread.next != 0) {
    std::set<std::uint64_t> seen;
    for (std::uint64_t record = word_at(process, layout.threads);
         may_be_pointer(record) && seen.size() < most_threads && seen.insert(record).second;
         record = word_at(process, record + layout.thread.next))
      records.push_back(record);
    return records;
  }
  std::uint64_t list = 0;
  for (int tries = 0; tries < 4 && list != word_at(process, layout.threads); ++tries) {
    list = word_at(process, layout.threads);
    records = words_at(process, word_at(process, list + layout.thread_list.items),
                       std::min(value_at<std::uint32_t>(process, list + layout.thread_list.length), most_threads));
  }
  return records;
}

}  // namespace

std::vector<JavaThread> list_java_threads(Heap& heap) {
  const attach::Process& process = heap.process();
  const Layout& layout = heap.vm();
  const auto words_in_each = [&](std::vector<std::uint64_t> addresses, std::uint64_t offset) {
    for (std::uint64_t& address : addresses) address += offset;
    std::vector<std::uint64_t> words(addresses.size());
    process.read_each(addresses, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size()});
    return words;
  };
  const std::vector<std::uint64_t> records = list_records(process, layout);
  const auto ids = words_in_each(words_in_each(records, layout.thread.system_part), layout.thread.id);
  std::vector<std::uint64_t> references = words_in_each(records, layout.thread.object);
  if (layout.has_handles()) references = words_in_each(references, 0);
  std::vector<JavaThread> threads;
  threads.reserve(records.size());
  for (std::size_t index = 0; index < records.size(); ++index) {
    const Object object = heap.at(heap.references().follow_wide(references[index]));
    // The record of a thread that has just ended may be another's by now.
    const bool is_its_own =
        object.is_a("java.lang.Thread") && heap.value<std::uint64_t>(object, "eetop") == records[index];
    threads.push_back({records[index], static_cast<attach::ThreadId>(ids[index]), is_its_own ? object : Object()});
  }
  return threads;
}

std::string name_of(Heap& heap, const Object& thread) {
  std::string name = heap.text_of(heap.field(thread, "name"));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' '; }, ' ');
  return name;
}

// JDK 19 moved it to an object of its own.
std::uint32_t status_of(Heap& heap, const Object& thread) {
  return heap.value<std::uint32_t>(thread.offset_of("threadStatus") != 0 ? thread : heap.field(thread, "holder"),
                                   "threadStatus");
}

}  // namespace sampler::unwind::hotspot

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/dump/dump.h"
#include "output/base/text.h"

namespace sampler::cli {
namespace {

using Json = nlohmann::ordered_json;
using output::printable;

// As text, since a JSON number holds only 53 bits for most readers.
Json address(std::uint64_t value) { return fmt::format("{:#x}", value); }

Json or_null(const std::optional<int>& value) { return value ? Json(*value) : Json(); }

Json wait_json(const attach::Wait& wait) {
  return {{"call", wait.call},
          {"object", printable(wait.object)},
          {"address", wait.address ? address(*wait.address) : Json()},
          {"holder_tid", or_null(wait.holder_thread)},
          {"holder_pid", or_null(wait.holder_process)}};
}

Json frames_json(const unwind::Frames& frames, const Dump& dump) {
  Json all = Json::array();
  const std::vector<const symbols::Naming*> namings = dump.names.of_stack(frames);
  for (std::size_t index = 0; index < namings.size(); ++index) {
    const unwind::Frame& frame = frames[index];
    const symbols::Naming& naming = *namings[index];
    const std::string_view kind = name_of(naming.origin.kind);
    const std::uint64_t offset = frame.code == kernel_code         ? 0
                                 : frame.code == symbols::jit_code ? naming.generated_address
                                                                   : frame.offset;
    for (const symbols::SourceFrame& source : naming.frames) {
      all.push_back({{"name", source.name},
                     {"system_name", source.system_name},
                     {"file", source.file},
                     {"line", source.line},
                     {"inlined", &source != &naming.frames.back()},
                     {"module", printable(dump.path_of(frame))},
                     {"offset", address(offset)},
                     {"kind", frame.code == kernel_code ? "kernel"
                              : kind.empty()            ? "native"
                                                        : kind},
                     {"class", naming.origin.class_name},
                     {"assembly", naming.origin.assembly},
                     {"tier", name_of(naming.origin.tier)}});
    }
  }
  return all;
}

}  // namespace

std::string dump_as_json(const Dump& dump) {
  Json threads = Json::array();
  for (const DumpedThread& thread : dump.threads) {
    threads.push_back({{"pid", thread.label.process_id},
                       {"process", printable(thread.label.process_name)},
                       {"title", printable(thread.label.process_title)},
                       {"tid", thread.label.thread_id},
                       {"name", printable(thread.label.thread_name)},
                       {"state", attach::state_name(thread.state)},
                       {"wait", thread.wait ? wait_json(*thread.wait) : Json()},
                       {"appdomain", printable(thread.runtime.domain)},
                       {"activity", name_of(thread.runtime.activity.value_or(unwind::Activity::none))},
                       {"holds_gil", thread.runtime.holds_gil.value_or(false)},
                       {"complete", thread.end == unwind::WalkEnd::root},
                       {"frames", frames_json(thread.frames, dump)}});
  }
  Json deadlocks = Json::array();
  for (const Deadlock& deadlock : dump.deadlocks) {
    Json& ids = deadlocks.emplace_back(Json::array());
    for (const DumpedThread* thread : deadlock) ids.push_back(thread->label.thread_id);
  }
  return Json{{"pid", dump.process_id}, {"threads", threads}, {"deadlocks", deadlocks}}.dump(2) + "\n";
}

}  // namespace sampler::cli

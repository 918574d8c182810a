#include "unwind/runtimes/dotnet/activity_marker.h"

namespace sampler::unwind::dotnet {
namespace {

Activity activity_of_thread(std::string_view name) {
  if (name == ".NET BGC" || name == ".NET Server GC") return Activity::gc;
  if (name.starts_with(".NET Tiered")) return Activity::jit;
  return name == ".NET EventPipe" ? Activity::tracing : Activity::none;
}

}  // namespace

Activity ActivityMarker::activity_of_runtime(const Frame& frame, bool is_called_by_managed) {
  if (frame.code != library_)
    return modules_[frame.code].file_name() == "libclrjit.so" ? Activity::jit : Activity::none;
  if (is_called_by_managed && code_.prepares_call(frame.offset)) return Activity::loading;
  return std::max(code_.activity_at(frame.offset), frame.activity.value_or(Activity::none));
}

Activity ActivityMarker::mark(const WalkedSample& sample, bool is_in_pause) {
  Frames& frames = sample.frames;
  const auto is_managed = [&](const Frame& frame) {
    return frame.code == symbols::anonymous_code || modules_[frame.code].holds_managed_code();
  };
  const auto is_of_runtime = [&](const Frame& frame) {
    return modules_[frame.code].kind() == symbols::CodeKind::runtime;
  };
  const auto first_managed = std::ranges::find_if(frames, is_managed);
  const bool has_managed = first_managed != frames.end();
  const auto innermost = std::find_if(frames.begin(), first_managed, is_of_runtime);
  // The launcher is at the root of the whole program, so it counts only while nothing else runs.
  const bool is_launching = !has_managed && innermost != frames.end() && innermost->code != library_ &&
                            modules_[innermost->code].file_name() != "libclrjit.so" &&
                            sample.thread.thread_id == sample.thread.process_id;
  const Activity of_thread = is_launching  ? Activity::loading
                             : has_managed ? Activity::none
                                           : activity_of_thread(sample.thread.thread_name);

  const Activity work = mark_activities(frames, of_thread, [&](std::size_t index) -> CodeRole {
    if (is_managed(frames[index])) return managed_.of(frames[index]);
    if (!is_of_runtime(frames[index])) return {};
    return {CodeRole::runtime,
            activity_of_runtime(frames[index], index + 1 < frames.size() && is_managed(frames[index + 1]))};
  });
  // One of the runtime's own threads that waits for work.
  if (sample.is_blocked && !has_managed) return Activity::none;
  const auto is_in_library = [&](const Frame& frame) { return frame.code == library_; };
  if (!is_in_pause || work > Activity::allocation || std::none_of(frames.begin(), first_managed, is_in_library))
    return work;
  // It is stopping for the collector, or helps it.
  std::for_each(frames.begin(), first_managed, [](Frame& frame) {
    if (frame.activity) frame.activity = Activity::gc;
  });
  return Activity::gc;
}

}  // namespace sampler::unwind::dotnet

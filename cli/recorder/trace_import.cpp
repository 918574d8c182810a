#include "cli/recorder/trace_import.h"

#include <fmt/core.h>

#include "attach/etw/decoder.h"
#include "attach/etw/etl_file.h"
#include "attach/etw/etl_zip.h"
#include "cli/recorder/counter.h"
#include "cli/recorder/recording.h"
#include "cli/units.h"
#include "output/base/error.h"
#include "output/profile/allowance.h"
#include "output/profile/limits.h"
#include "output/profile/measures.h"
#include "unwind/runtimes/dotnet/trace_file.h"

namespace sampler::cli {
namespace {

namespace etw = attach::etw;

class DirectSink final : public attach::BatchSink {
 public:
  explicit DirectSink(Resolver& resolver) : resolver_(resolver) {}
  void accept(attach::Batch batch) override { resolver_.add(std::move(batch)); }
  void end_interval(attach::SamplingStats stats) override { resolver_.end_interval(std::move(stats)); }

 private:
  Resolver& resolver_;
};

output::Profile named_profile(Counter::Handover counted, const RecordOptions& options,
                              std::chrono::nanoseconds started, const output::Warn& warn) {
  Recording recording(options, 0);
  recording.names().add(std::move(counted.requests));
  recording.add(std::move(counted.interval));
  Recording::Result result = recording.result();
  if (result.details.stacks_were_many) warn(many_stacks_warning);
  output::Profile profile = std::move(result.profile);
  profile.started = started;
  profile.host.clear();
  profile.statistics->profiler_cpu_s = 0;
  return profile;
}

output::Profile profile_of(etw::Trace trace, const etw::Spend& spend, const output::Warn& warn) {
  RecordOptions options;
  Counter counter(options);
  DirectSink sink(counter.resolver());
  etw::Decoder decoder({.frequency = trace.frequency, .spend = spend}, sink);
  const etw::Stamp last = std::max(trace.events.empty() ? 0 : trace.events.back().stamp, trace.first_stamp);
  for (etw::Event& event : trace.events) decoder.add(std::move(event));
  attach::SamplingStats stats = {attach::Ending::duration, "etw", attach::Clock::now()};
  stats.duration = etw::time_of(last, trace.frequency) - etw::time_of(trace.first_stamp, trace.frequency);
  stats.clock_lead = etw::time_of(last, trace.frequency) - stats.end;
  stats.lost_records = trace.lost_events;
  decoder.release(INT64_MAX, stats);
  decoder.finish();
  if (stats.event_samples == 0) {
    throw output::Error(
        trace.damage.empty() ? "the trace has no CPU samples" : trace.damage,
        "record with `wpr -start CPU`, `xperf -on PROC_THREAD+LOADER+PROFILE -stackwalk Profile` or PerfView");
  }
  sink.end_interval(stats);
  counter.resolver().drain();
  options.sampling.period = decoder.interval();
  return named_profile(counter.take_interval(), options, trace.started, warn);
}

output::Profile profile_of_nettrace(attach::Bytes file, const etw::Spend& spend, const output::Warn& warn) {
  RecordOptions options;
  options.sampling.mode = attach::Mode::wall;
  Counter counter(options);
  unwind::dotnet::TraceFile trace(file, counter.modules(), spend);
  std::map<attach::ThreadId, std::shared_ptr<const attach::ThreadLabel>> threads;
  const auto label_of = [&](attach::ThreadId id) {
    auto& label = threads[id];
    const auto process = static_cast<attach::ProcessId>(trace.start().process_id);
    if (!label)
      label =
          std::make_shared<const attach::ThreadLabel>(attach::ThreadLabel{process, id, trace.program(), "thread"});
    return label;
  };
  const auto take_sample = [&](unwind::dotnet::ThreadSample sample) {
    counter.add(
        {label_of(sample.thread),
         sample.start,
         sample.end,
         std::make_shared<const Stack>(Stack{Stack::Kind::unwound, sample.walk_end, std::move(sample.frames)}),
         {sample.is_waiting ? attach::ThreadState::sleeping : attach::ThreadState::running},
         {1, sample.end - sample.start}});
  };
  const auto take_event = [&](unwind::StackedEvent event) {
    options.runtimes.allocations |= event.kind == unwind::EventKind::allocation;
    options.runtimes.exceptions |= event.kind == unwind::EventKind::exception;
    options.runtimes.contention |= event.kind == unwind::EventKind::contention;
    const auto thread = label_of(event.thread);
    std::string holder = event.holder != 0 ? fmt::format("thread {}", event.holder) : "";
    counter.add(event_sample(std::move(event), thread, std::move(holder)));
  };
  const unwind::RuntimeReport report = trace.read(take_sample, take_event);
  if (counter.samples() == 0 && !options.runtimes.wants_stacked_events()) {
    throw output::Error("the trace has no samples, allocations, exceptions or waits for locks",
                        "record with `dotnet-trace collect`, and keep its sample profiler on");
  }
  for (const std::string& warning : trace.warnings()) warn(warning);
  attach::SamplingStats stats = {attach::Ending::duration, "eventpipe", attach::Clock::now()};
  stats.duration = trace.end() - trace.start().time;
  stats.clock_lead = trace.end() - stats.end;
  counter.end_interval(stats);
  Counter::Handover counted = counter.take_interval();
  counted.interval.runtimes.append(report);
  options.sampling.period = trace.start().period;
  output::Profile profile = named_profile(std::move(counted), options, trace.start().since_1970, warn);
  if (counter.samples() > 0) return profile;
  // Its first kind of events takes the place of time.
  output::Profile first = output::as_whole(std::move(profile.events.front()), profile);
  first.events.assign(std::make_move_iterator(profile.events.begin() + 1),
                      std::make_move_iterator(profile.events.end()));
  return first;
}

}  // namespace

std::optional<output::Profile> import_trace(std::string_view bytes, const output::Warn& warn) try {
  const attach::Bytes file(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  output::Allowance allowance(bytes.size());
  const etw::Spend spend = [&](std::uint64_t size) { allowance.spend(size); };
  if (unwind::dotnet::TraceFile::is_one(file)) return profile_of_nettrace(file, spend, warn);
  const attach::FileBytes unpacked = etw::unzip_etl(file, output::limit::file_bytes, spend);
  if (!etw::is_etl(unpacked ? unpacked.bytes : file)) return std::nullopt;
  etw::Trace trace = etw::read_etl(unpacked ? unpacked.bytes : file, spend);
  const std::string damage = trace.damage;
  const std::uint64_t lost_buffers = trace.lost_buffers;
  output::Profile profile = profile_of(std::move(trace), spend, warn);
  if (!damage.empty()) warn(fmt::format("{}; the rest was read", damage));
  if (const std::uint64_t lost = profile.statistics->lost_records; lost > 0)
    warn(fmt::format("Windows had no room for {} of this trace", format_count(lost, "event")));
  if (lost_buffers > 0)
    warn(fmt::format("Windows lost {} of this trace's events", format_count(lost_buffers, "buffer")));
  return profile;
} catch (const attach::Error& error) {
  throw output::Error(error.what(), error.remedy());
}

}  // namespace sampler::cli

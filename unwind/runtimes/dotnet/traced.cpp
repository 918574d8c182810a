// .NET and .NET Framework, as ETW tells of them. Windows has walked the stacks already.
#include "unwind/runtimes/dotnet/method_log.h"

namespace sampler::unwind {
namespace {

using namespace std::chrono_literals;

class TracedDotnet final : public Runtime {
 public:
  explicit TracedDotnet(const RuntimeContext& context) : context_(context), methods_(context) {}

  bool catch_up(const symbols::AddressSpace& /*space*/) override {
    for (const attach::RuntimeEvent& event : context_.process->take_runtime_events()) {
      methods_.add(event, attach::Time::min());
      has_spoken_ = true;
    }
    return true;
  }

  std::optional<Step> step(Cursor& /*cursor*/, Frames& /*frames*/) override { return std::nullopt; }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    for (Frame& frame : sample.frames) {
      auto* method = frame.code == symbols::anonymous_code ? methods_.find(frame.offset, sample.sampled) : nullptr;
      if (method == nullptr) continue;
      frame = methods_.frame_in(*method, frame.offset);
      state.domain = methods_.domain();
    }
    if (sample.sampled < next_sweep_) return;
    methods_.forget_before(sample.sampled - 15s);
    next_sweep_ = sample.sampled + 15s;
  }

  void add_to(RuntimeReport& report) override {
    if (has_spoken_) report.names.insert(".NET");
  }

 private:
  const RuntimeContext& context_;
  dotnet::MethodLog methods_;
  bool has_spoken_ = false;
  attach::Time next_sweep_;
};

}  // namespace

std::unique_ptr<Runtime> detect_traced_dotnet(const RuntimeContext& context,
                                              const symbols::AddressSpace& /*space*/) {
  return context.process->is_traced() ? std::make_unique<TracedDotnet>(context) : nullptr;
}

}  // namespace sampler::unwind

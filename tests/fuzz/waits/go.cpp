#include "tests/fuzz/harnesses.h"
#include "tests/fuzz/scene.h"
#include "unwind/runtimes/data_references.h"
#include "unwind/runtimes/go/goroutine.h"
#include "unwind/runtimes/go/tasks.h"
#include "unwind/runtimes/go/types.h"

namespace sampler::test {
namespace {

// The input is its code too. Each function has 64 bytes, and a name that the readers look for.
class GoModule final : public symbols::Module {
 public:
  explicit GoModule(attach::Bytes code)
      : Module({2, "go", {.code_segments = {{{size, memory_end}}}, .is_readable = true}}), code_(code) {}

  bool is_go() const override { return true; }
  attach::Bytes code_at(std::uint64_t address) const override {
    return code_.empty() ? code_ : code_.subspan(address % code_.size());
  }

  std::optional<symbols::Symbol> symbol(std::uint64_t address) override {
    constexpr std::array names = {"main.main",
                                  "runtime.malg",
                                  "runtime.makechan",
                                  "runtime.allgadd",
                                  "runtime.goroutineheader",
                                  "runtime.modulesinit",
                                  "runtime.semacquire1",
                                  "sync.runtime_SemacquireMutex",
                                  "sync.(*Cond).Wait",
                                  "internal/poll.runtime_pollWait",
                                  "runtime.cgocallback",
                                  "runtime.asyncPreempt",
                                  "runtime.goexit"};
    const std::uint64_t index = address / size;
    return symbols::Symbol{{index * size, (index + 1) * size}, names.at(index % names.size())};
  }

  std::optional<symbols::FrameRule> frame_rule(std::uint64_t address) override {
    using Kind = symbols::ValueRule::Kind;
    return symbols::FrameRule{
        {Kind::is_register, attach::reg::sp, static_cast<std::int64_t>(address % size / 8 * 8)},
        {Kind::at_cfa, 0, -8}};
  }

 private:
  static constexpr std::uint64_t size = 64;
  attach::Bytes code_;
};

void use_goroutines(attach::Bytes memory) {
  using namespace unwind::go;
  Scene scene(memory);
  GoModule module(memory);
  const symbols::AddressSpace space({{{0, memory_end}, &module, 0}});
  std::string missing;
  find_layout(scene.process, space.code().front(), missing);
  unwind::arm64_references(memory, stack_address);
  fields_of(scene.process, stack_address);

  Layout layout = {.allgs = stack_address + scene.input.byte(),
                   .wait_reasons = {"", "semacquire", "select", "IO wait", "sync.Cond.Wait", "sleep"},
                   .module_data = stack_address,
                   .types = {0, memory_end},
                   .known_wrapper = stack_address};
  fill(scene.input, layout.g, layout.m, layout.sudog, layout.element_type);
  const attach::Snapshot snapshot;
  const unwind::Frames frames;
  const std::array<unwind::SeenThread, 1> seen = {{{1, false, std::nullopt, snapshot, frames}}};
  find_running(scene.process, layout, seen);
  std::vector<unwind::Task> tasks;
  read_parked(scene.process, layout, space, {}, list_goroutines(scene.process, layout), tasks);
}

const ListedHarness go_waits("go-waits", use_goroutines);

}  // namespace
}  // namespace sampler::test

// Takes snapshots of a process, and has our unwinder and libdw's walk them again and again. Prints the nanoseconds
// that each takes for a frame.
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <thread>

#include "attach/inspection.h"
#include "unwind/unwind.h"

namespace {

using namespace sampler;

class Libdw {
 public:
  explicit Libdw(int id) : id_(id) {
    static const Dwfl_Callbacks files = {dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks thread = {
        [](Dwfl*, void*, void**) { return 0; },
        [](Dwfl*, pid_t, void* self, void** kept) { return (*kept = self) != nullptr; },
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
          const auto value = unwind::StackReader(static_cast<Libdw*>(self)->snapshot_->stack).read(address);
          *word = value.value_or(0);
          return value.has_value();
        },
        [](Dwfl_Thread* walked, void* self) {
          std::array<Dwarf_Word, attach::reg::count> values{};
          for (unsigned number = 0; number < values.size(); ++number)
            values[number] = static_cast<Libdw*>(self)->snapshot_->registers.get(number).value_or(0);
          return dwfl_thread_state_registers(walked, 0, values.size(), values.data());
        }};
    session_.reset(dwfl_begin(&files));
    if (dwfl_linux_proc_report(session_.get(), id) != 0 || dwfl_report_end(session_.get(), nullptr, nullptr) != 0 ||
        !dwfl_attach_state(session_.get(), nullptr, id, &thread, this))
      throw std::runtime_error(dwfl_errmsg(-1));
  }

  std::size_t walk(const attach::Snapshot& snapshot) {
    snapshot_ = &snapshot;
    std::size_t frames = 0;
    const auto count = [](Dwfl_Frame*, void* sum) -> int {
      ++*static_cast<std::size_t*>(sum);
      return DWARF_CB_OK;
    };
    dwfl_getthread_frames(session_.get(), id_, count, &frames);
    return frames;
  }

 private:
  int id_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  const attach::Snapshot* snapshot_ = nullptr;
};

struct Speed {
  std::size_t frames = 0;
  double nanoseconds = 0;
};

template <typename Walk>
Speed time_walks(const std::vector<attach::Snapshot>& snapshots, const Walk& walk) {
  Speed speed;
  for (const attach::Snapshot& snapshot : snapshots) speed.frames += walk(snapshot);
  std::size_t frames = 0;
  const attach::Time start = attach::Clock::now();
  while (attach::Clock::now() < start + std::chrono::milliseconds(300)) {
    for (const attach::Snapshot& snapshot : snapshots) frames += walk(snapshot);
  }
  speed.nanoseconds = static_cast<double>((attach::Clock::now() - start).count()) / static_cast<double>(frames);
  return speed;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const auto process = attach::open_process(arguments[1], false, true);
  std::vector<attach::Snapshot> snapshots;
  attach::Inspection inspection;
  while (snapshots.size() < 500) {
    inspection = attach::inspect(process, {}, [](const auto&, const auto&) { return attach::TrialWalk(); });
    const attach::InspectedThread& thread = inspection.threads.at(0);
    if (thread.snapshot && thread.state == attach::ThreadState::running) snapshots.push_back(*thread.snapshot);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  symbols::ModuleSet modules;
  const symbols::AddressSpace space(process, *inspection.code, modules);
  unwind::RuleCache rules;
  unwind::Frames frames;
  const Speed ours = time_walks(snapshots, [&](const attach::Snapshot& snapshot) {
    unwind::unwind(snapshot, space, rules, frames);
    return frames.size();
  });
  Libdw libdw(process->id());
  const Speed theirs =
      time_walks(snapshots, [&](const attach::Snapshot& snapshot) { return libdw.walk(snapshot); });
  fmt::print("{} {}\n", ours.nanoseconds, theirs.nanoseconds);
  if (ours.frames >= theirs.frames && ours.frames < theirs.frames * 1.02) return 0;
  fmt::print(stderr, "we found {} frames, and libdw {}\n", ours.frames, theirs.frames);
  return 1;
}

// walk_oracle PID TID COUNT: walks a thread with our unwinder and with StackWalk64, while it is held for both.
// Prints how many walks of theirs were complete, how many of those differ from ours, and how many of ours were.
#include "attach/windows/process/image_list.h"
#include "attach/windows/process/resume_keeper.h"
#include "attach/windows/suspend/thread_reader.h"
#include "unwind/unwind.h"
// After windows.h.
#include <dbghelp.h>

namespace {

using namespace sampler;

std::vector<std::uint64_t> walk_with_dbghelp(HANDLE process, HANDLE thread) {
  CONTEXT context = {};
  context.ContextFlags = CONTEXT_FULL;
  ::GetThreadContext(thread, &context);
  STACKFRAME64 frame = {};
  frame.AddrPC = {context.Rip, 0, AddrModeFlat};
  frame.AddrFrame = {context.Rbp, 0, AddrModeFlat};
  frame.AddrStack = {context.Rsp, 0, AddrModeFlat};
  std::vector<std::uint64_t> places;
  while (places.size() < 200 &&
         ::StackWalk64(IMAGE_FILE_MACHINE_AMD64, process, thread, &frame, &context, nullptr,
                       ::SymFunctionTableAccess64, ::SymGetModuleBase64, nullptr) != FALSE &&
         frame.AddrPC.Offset != 0)
    places.push_back(frame.AddrPC.Offset - (places.empty() ? 0 : 1));
  return places;
}

}  // namespace

int wmain(int /*count*/, wchar_t** arguments) {
  const auto process = attach::WindowsProcess::open(::_wtoi(arguments[1]));
  const auto reader = attach::ThreadReader::open(*process, ::_wtoi(arguments[2]));
  const attach::Handle thread(::OpenThread(THREAD_ALL_ACCESS, FALSE, ::_wtoi(arguments[2])));
  attach::ImageList images(*process);
  images.read();
  symbols::ModuleSet modules;
  const symbols::AddressSpace space(process, images.map(), modules);
  unwind::RuleCache rules;
  ::SymInitializeW(process->handle(), L"", TRUE);
  const auto root =
      reinterpret_cast<std::uint64_t>(attach::find_in_system_library(L"ntdll.dll", "RtlUserThreadStart"));

  std::array<int, 3> counts{};
  auto& [theirs_complete, different, ours_complete] = counts;
  for (int left = ::_wtoi(arguments[3]); left > 0; --left, ::Sleep(1)) {
    ::SuspendThread(thread.get());
    const std::vector<std::uint64_t> theirs = walk_with_dbghelp(process->handle(), thread.get());
    const attach::Snapshot snapshot = reader->capture(attach::Feedback::ForThread()).value().snapshot;
    ::ResumeThread(thread.get());
    unwind::Frames ours;
    ours_complete += unwind::unwind(snapshot, space, rules, ours).end == unwind::WalkEnd::root ? 1 : 0;
    const auto is_same = [&](std::uint64_t place, const unwind::Frame& frame) {
      const symbols::MappedCode* code = space.find(place);
      return code != nullptr && frame == unwind::Frame{code->module->id(), place - code->bias};
    };
    const auto is_code = [&](std::uint64_t place) { return space.find(place) != nullptr; };
    if (theirs.empty() || theirs.back() - root > 256 || !std::all_of(theirs.begin(), theirs.end(), is_code))
      continue;
    ++theirs_complete;
    if (std::equal(theirs.begin(), theirs.end(), ours.begin(), ours.end(), is_same)) continue;
    ++different;
    for (const std::uint64_t place : theirs) std::fprintf(stderr, "%llx ", place - space.find(place)->bias);
    for (const unwind::Frame& frame : ours) std::fprintf(stderr, "/ %llx ", frame.offset);
    std::fprintf(stderr, "\n");
  }
  std::printf("%d %d %d\n", theirs_complete, different, ours_complete);
  return 0;
}

#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <cerrno>

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/ptrace/broken_call.h"
#include "attach/linux/ptrace/stopped_thread.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"

namespace sampler::attach {
namespace {

ThreadEvent stop_asleep(const test::Child& sleeper) {
  test::wait_until("it sleeps", [&] { return sleeper.waits_in("hrtimer_nanosleep"); });
  REQUIRE(request_stop(sleeper.id(), sleeper.id()));
  std::optional<ThreadEvent> stop;
  test::wait_until("it has stopped", [&] { return (stop = poll_event()).has_value(); });
  return *stop;
}

TEST_CASE("an interrupted fallocate is repeated and given time for all its work") {
  const test::Child sleeper({"sleep", "100"});
  const StoppedThread stopped(stop_asleep(sleeper));
  const auto wasted_by = [&](long number, std::uint64_t size) {
    const BrokenCall broken =
        repair_broken_call(*LinuxProcess::open(sleeper.id()), stopped, {number, {3, 0, 0, size}, -EINTR}, [] {});
    CHECK(broken.outcome == BrokenCall::Outcome::restarted);
    return broken.wasted;
  };
  CHECK(wasted_by(SYS_fallocate, 200'000'000) == std::chrono::milliseconds(100));
  CHECK(wasted_by(SYS_fallocate, UINT64_MAX) > std::chrono::minutes(1));
  CHECK(wasted_by(SYS_epoll_wait, 200'000'000) == Duration());
}

TEST_CASE("a call that the kernel has set back to its start has no result") {
  const test::Child sleeper({"sleep", "100"});
  const StoppedThread stopped(stop_asleep(sleeper));
  const auto call_with = [&](const user_regs_struct& registers) {
    REQUIRE(::ptrace(PTRACE_SETREGS, stopped.id(), nullptr, &registers) == 0);
    return read_stopped_state(stopped.id()).value().call.number;
  };
  user_regs_struct registers = {};
  REQUIRE(::ptrace(PTRACE_GETREGS, stopped.id(), nullptr, &registers) == 0);
  CHECK(call_with(registers) == SYS_clock_nanosleep);
  registers.rax = registers.orig_rax;
  CHECK(call_with(registers) == SYS_clock_nanosleep);
  registers.rip -= 2;
  CHECK(call_with(registers) == -1);
  registers.rax = SYS_restart_syscall;
  CHECK(call_with(registers) == -1);
}

}  // namespace
}  // namespace sampler::attach

#endif

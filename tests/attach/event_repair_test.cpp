#include <ucontext.h>

#include <cerrno>
#include <cstring>

#include "attach/linux/kernel/cpu.h"
#include "attach/target/snapshot.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

constexpr std::uint64_t after_sigreturn = 0x7f00'0003'c059;

// Of a thread in `rt_sigreturn`, whose context has 11 in rcx and 22 in rax.
Snapshot returning_from_signal(std::uint64_t rcx, std::uint64_t rax) {
  ucontext_t context = {};
  context.uc_flags = 7;
  context.uc_mcontext.gregs[REG_CSGSFS] = 0x33;
  context.uc_mcontext.gregs[REG_RCX] = 11;
  context.uc_mcontext.gregs[REG_RAX] = 22;
  Snapshot snapshot;
  snapshot.in_kernel = true;
  snapshot.stack.push_back({0x7ff0'0000, std::vector<std::uint8_t>(sizeof context)});
  std::memcpy(snapshot.stack.front().bytes.data(), &context, sizeof context);
  snapshot.registers.set(reg::sp, snapshot.stack.front().address);
  snapshot.registers.set(reg::pc, after_sigreturn);
  snapshot.registers.set(reg::rcx, rcx);
  snapshot.registers.set(reg::rax, rax);
  return snapshot;
}

TEST_CASE("an event in the middle of a signal's return is dropped even if it is a thread's first") {
  constexpr auto in_call = static_cast<std::uint64_t>(-ENOSYS);
  std::uint64_t learned = 0;
  for (Snapshot half_back : {returning_from_signal(11, in_call), returning_from_signal(11, 22)})
    CHECK_FALSE(repair_event_snapshot(half_back, learned));

  Snapshot elsewhere = returning_from_signal(1, 2);
  CHECK(repair_event_snapshot(elsewhere, learned));

  Snapshot untouched = returning_from_signal(after_sigreturn, in_call);
  CHECK(repair_event_snapshot(untouched, learned));
  CHECK(untouched.registers.pc() == after_sigreturn - 2);
}

}  // namespace
}  // namespace sampler::attach

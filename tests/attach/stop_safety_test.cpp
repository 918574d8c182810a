#include "attach/linux/ptrace/seccomp.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cstddef>

#include "attach/linux/kernel/cpu.h"
#include "attach/linux/kernel/proc_formats.h"
#include "attach/linux/syscalls/whole_calls.h"
#include "tests/support/catch.h"

namespace sampler::attach {
namespace {

// Whether a filter is harmless that gives `action` where the word at `field` is `value`, and else `otherwise`.
bool is_harmless(std::uint32_t field, std::uint32_t value, std::uint32_t action, std::uint32_t otherwise) {
  return is_harmless_filter(std::vector<sock_filter>{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, audit_architecture(), 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, field),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, otherwise)});
}

TEST_CASE("a filter is harmless only if it surely allows a restart and has no supervisor") {
  constexpr std::uint32_t number = offsetof(seccomp_data, nr);
  CHECK(is_harmless(number, SYS_restart_syscall, SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO | 1));
  CHECK(is_harmless(number, SYS_ptrace, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_LOG));
  CHECK_FALSE(is_harmless(number, SYS_read, SECCOMP_RET_ALLOW, SECCOMP_RET_TRAP));
  CHECK_FALSE(is_harmless(number, SYS_mknodat, SECCOMP_RET_USER_NOTIF, SECCOMP_RET_ALLOW));
  CHECK_FALSE(is_harmless(offsetof(seccomp_data, args), 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
  CHECK_FALSE(is_harmless_filter({}));
}

TEST_CASE("a system call that is not known is not taken to be whole") {
  CHECK(is_whole_or_nothing(SYS_mmap));
  for (const long number : {long{SYS_write}, long{SYS_ioctl}, 500L, 0x40000001L})
    CHECK_FALSE(is_whole_or_nothing(number));
}

TEST_CASE("a cgroup's path is found in either version") {
  const std::string_view text = "5:cpuset:/a\n4:cpu,cpuacct:/docker/b:c\n0::/user.slice\n";
  CHECK(cgroup_path(text, "cpu") == "/docker/b:c");
  CHECK(cgroup_path(text, "") == "/user.slice");
  CHECK_FALSE(cgroup_path(text, "net_cls"));
}

}  // namespace
}  // namespace sampler::attach

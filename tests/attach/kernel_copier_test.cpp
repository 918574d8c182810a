#include "attach/linux/bpf/kernel_copier.h"

#include <sys/mman.h>

#include "attach/linux/bpf/kernel_support.h"
#include "attach/linux/kernel/page_size.h"
#include "attach/linux/perf/perf_event.h"
#include "attach/linux/process/linux_process.h"
#include "attach/target/copied_process.h"
#include "tests/support/catch.h"
#include "tests/support/toolchain.h"

namespace sampler::attach {
namespace {

std::uint64_t address_of(const void* object) { return reinterpret_cast<std::uint64_t>(object); }

// Has the kernel copy memory of this very thread.
class OwnCopier {
 public:
  // None if no sample had a whole copy.
  std::optional<std::vector<std::uint8_t>> copy(const CopyPlan& plan, const ProcessMemory::Ranges& devices = {}) {
    REQUIRE(copier_.set_plan(::getpid(), plan, devices));
    const auto event = PerfEvent::open(::gettid(), std::chrono::milliseconds(1), access_, 1U << 20);
    REQUIRE(event);
    event->run_program(copier_.program());
    for (int samples = 0; samples < 20;) {
      for (Snapshot& sample : event->take([](std::uint64_t) { return UINT64_MAX; }).snapshots) {
        auto pieces =
            sample.stack.empty() ? std::nullopt : copier_.take(::gettid(), sample, std::chrono::microseconds(250));
        if (pieces) return pieces;
        ++samples;
      }
    }
    return std::nullopt;
  }

 private:
  EventAccess access_ = EventAccess::probe();
  KernelCopier copier_{0.5};
};

struct ListNode {
  ListNode* next = nullptr;
  std::uint64_t value = 0;
};

CopyPlan plan_for_list(const ListNode* first) {
  return {{{.from = copy_start, .to = first_own_kind, .offset = address_of(first), .size = sizeof(ListNode)},
           {.from = first_own_kind, .to = first_own_kind, .size = sizeof(ListNode)}}};
}

TEST_CASE("a copy keeps a list as it was and follows a circle only once") {
  test::require_bpf();
  std::vector<ListNode> list(100);
  for (std::size_t index = 0; index < list.size(); ++index) list[index] = {&list[(index + 1) % list.size()], index};
  const auto pieces = OwnCopier().copy(plan_for_list(list.data())).value();
  CHECK(pieces.size() <= 2 * list.size() * (sizeof(CopyPiece) + sizeof(ListNode)));
  std::ranges::fill(list, ListNode());
  const auto live = LinuxProcess::open(::getpid());
  CopiedProcess copy(*live);
  copy.start(pieces);
  for (std::size_t index = 0; index < list.size(); ++index)
    CHECK(copy.read_value<std::uint64_t>(address_of(&list[index].value)) == index);
  CHECK_FALSE(copy.read_value<std::uint64_t>(8));
  CHECK_FALSE(copy.has_read_late());
  CHECK(copy.read_value<std::uint64_t>(address_of(&list)));
  CHECK(copy.has_read_late());
}

TEST_CASE("a list that is too long gives no copy at all") {
  test::require_bpf();
  std::vector<ListNode> list(20'000);
  for (std::size_t index = 1; index < list.size(); ++index) list[index - 1].next = &list[index];
  CHECK_FALSE(OwnCopier().copy(plan_for_list(list.data())));
}

TEST_CASE("a page that is out is not copied until a late read has brought it in and a device never is") {
  test::require_bpf();
  const auto* node =
      static_cast<ListNode*>(::mmap(nullptr, page_size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto live = LinuxProcess::open(::getpid());
  OwnCopier copier;
  const auto is_late = [&](const ProcessMemory::Ranges& devices) {
    const auto pieces = copier.copy(plan_for_list(node), devices).value();
    CopiedProcess copy(*live);
    copy.start(pieces);
    CHECK(copy.read_value<ListNode>(address_of(node)));
    return copy.has_read_late();
  };
  CHECK(is_late({}));
  CHECK_FALSE(is_late({}));
  ProcessMemory::Ranges devices;
  for (std::uint64_t page = 1; page <= 20; ++page) devices.emplace_back(page << 20, (page << 20) + page_size);
  CHECK_FALSE(is_late(devices));
  devices.emplace_back(address_of(node), address_of(node) + page_size);
  CHECK(is_late(devices));
  ::munmap(const_cast<ListNode*>(node), page_size);
}

TEST_CASE("BPF is kept from kernels that are too old or that it could freeze") {
  const auto refusal = [](std::string_view release, std::string_view build = "#1 SMP") {
    const auto error = find_kernel_refusal(release, build);
    return std::string(error ? error->what() : "");
  };
  for (const char* release : {"5.15.0-91-generic", "5.18.19", "6.1.36", "6.3.10", "6.4", "7.0.0-rc1"})
    CHECK(refusal(release).empty());
  for (const char* release : {"5.19.0-50-generic", "6.0.9", "6.1.35", "6.2.0-39-generic", "6.3.9-arch1-1"})
    CHECK_HAS(refusal(release), "can freeze");
  for (const char* release : {"4.19.0", "5.14.0-427.el9.x86_64", ""}) CHECK_HAS(refusal(release), "too old");
  CHECK(refusal("6.1.0-28-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1 (2024-11-22)").empty());
  CHECK_HAS(refusal("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"), "6.1.27 can freeze");
}

}  // namespace
}  // namespace sampler::attach

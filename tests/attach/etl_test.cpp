#include <random>

#include "attach/etw/lz77.h"
#include "cli/recorder/trace_import.h"
#include "output/base/error.h"
#include "output/format.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/traces.h"

namespace sampler::test {
namespace {

using namespace attach::etw;

constexpr std::uint64_t kernel = 0xfffff800'00000000;

output::Profile import(const std::string& file, Words* warnings = nullptr) {
  return cli::import_trace(file,
                           [&](std::string_view text) {
                             REQUIRE(warnings != nullptr);
                             warnings->emplace_back(text);
                           })
      .value();
}

Words folded(const std::string& file) {
  return split(output::format_named("folded")->write(import(file), {}), '\n');
}

// Process 8 with thread 12, a.exe at 0x10000 and ntdll.dll at 0x70000.
TraceBuilder one_process() {
  TraceBuilder trace;
  trace.process(opcode::there_at_start, 8, "a.exe");
  trace.thread(opcode::there_at_start, 8, 12);
  trace.image(opcode::there_at_start, 8, 0x10000, "a.exe");
  trace.image(opcode::there_at_start, 8, 0x70000, "NTDLL.DLL");
  trace.image(opcode::there_at_start, 0, kernel, "k.sys");
  return trace;
}

TEST_CASE("a trace reads the same packed or not and with either width") {
  const std::string file = small_trace(GENERATE(4, 8)).etl(GENERATE(false, true));
  CHECK(folded(file) == Words{"ntdll.dll+0x30;shop.exe+0x20;Shop.Cart.Sum 1",
                              "ntdll.dll+0x30;shop.exe+0x20;shop.exe+0x10 2", "ntdll.dll+0x30;tool.exe+0x40 1"});
  const output::Profile profile = import(file);
  CHECK(profile.statistics->samples == 4);
  CHECK(profile.statistics->complete_stacks == 4);
  CHECK(profile.started == std::chrono::seconds(1'655'526'400));
}

TEST_CASE("plain LZ77 gives the examples of its specification") {
  const auto expand = [](const std::string& packed, std::size_t size) {
    const auto plain = expand_lz77({reinterpret_cast<const std::uint8_t*>(packed.data()), packed.size()}, size);
    return plain ? std::string(plain->begin(), plain->end()) : "damaged";
  };
  std::string repeated;
  while (repeated.size() < 300) repeated += "abc";
  const std::string packed =
      "\xff\xff\xff\x1f"
      "abc" +
      std::string("\x17\0\x0f\xff\x26\1", 6);
  CHECK(expand(packed, 300) == repeated);
  CHECK(expand(packed, 299) == "damaged");
  CHECK(expand(packed.substr(0, 10), 300) == "damaged");
  CHECK(expand(std::string("\x3f\0\0\0", 4) + "abcdefghijklmnopqrstuvwxyz", 26) == "abcdefghijklmnopqrstuvwxyz");
}

TEST_CASE("the pieces of a stack are joined with the kernel's first") {
  TraceBuilder trace = one_process();
  const Stamp sample = trace.sample(12, kernel + 1);
  trace.stack(sample, 8, 12, {0x10003, 0x70004});
  trace.now += 4'000'000;
  trace.stack(sample, 8, 12, {kernel + 1, kernel + 3});
  CHECK(folded(trace.etl()) == Words{"NTDLL.DLL+0x3;a.exe+0x2;k.sys+0x2;k.sys+0x1 1"});
  CHECK(std::ranges::count(import(trace.etl()).functions, "kernel", &output::Function::kind) == 2);
}

TEST_CASE("a key stands for the first stack that is defined after its use") {
  TraceBuilder trace = one_process();
  trace.define_key(5, {0x10001, 0x10999});
  trace.stack_key(opcode::user_key, trace.sample(12, 0x10001), 8, 12, 5);
  trace.stack_key(opcode::user_key, trace.sample(12, 0x10001), 8, 12, 5);
  trace.define_key(5, {0x10001, 0x70011});
  trace.stack_key(opcode::user_key, trace.sample(12, 0x10001), 8, 12, 5);
  trace.define_key(5, {0x10001, 0x70021});
  trace.stack_key(opcode::user_key, trace.sample(12, 0x10001), 8, 12, 5);
  CHECK(folded(trace.etl()) ==
        Words{"NTDLL.DLL+0x10;a.exe+0x1 2", "NTDLL.DLL+0x20;a.exe+0x1 1", "[incomplete];a.exe+0x1 1"});
}

Stamp sample_in_kernel(TraceBuilder& trace, std::uint64_t offset, bool in_interrupt = false) {
  const Stamp sample = trace.sample(12, kernel + offset, in_interrupt);
  trace.stack(sample, 8, 12, {kernel + offset});
  return sample;
}

TEST_CASE("one walk of user code serves all waiting samples whichever event gave it its stamp") {
  TraceBuilder trace = one_process();
  const Stamp other_event = trace.now++;
  const std::array stamps = {other_event, sample_in_kernel(trace, 1), sample_in_kernel(trace, 2),
                             sample_in_kernel(trace, 3)};
  const Stamp stamp = stamps.at(GENERATE(0, 1, 3));
  if (GENERATE(false, true)) {
    trace.stack(stamp, 8, 12, {0x70001});
  } else {
    trace.stack_key(opcode::user_key, stamp, 8, 12, 5);
    trace.define_key(5, {0x70001});
  }
  trace.stack(sample_in_kernel(trace, 4), 8, 12, {0x70011});
  CHECK(folded(trace.etl()) == Words{"NTDLL.DLL+0x0;k.sys+0x1 1", "NTDLL.DLL+0x0;k.sys+0x2 1",
                                     "NTDLL.DLL+0x0;k.sys+0x3 1", "NTDLL.DLL+0x10;k.sys+0x4 1"});
}

TEST_CASE("a sample gets no user stack from after its thread may have run on") {
  TraceBuilder trace = one_process();
  sample_in_kernel(trace, 1);
  trace.stack(trace.sample(12, 0x70009), 8, 12, {0x70009});
  sample_in_kernel(trace, 2, true);
  const Stamp asked = sample_in_kernel(trace, 3);
  sample_in_kernel(trace, 4, true);
  trace.stack(asked, 8, 12, {0x70001});
  CHECK(folded(trace.etl(false, GENERATE(7601, 19041))) ==
        Words{"NTDLL.DLL+0x0;k.sys+0x3 1", "NTDLL.DLL+0x0;k.sys+0x4 1", "[incomplete];NTDLL.DLL+0x9 1",
              "[incomplete];k.sys+0x1 1", "[incomplete];k.sys+0x2 1"});
}

TEST_CASE("a sample's own user stack takes the place of one that it shared") {
  TraceBuilder trace = one_process();
  const Stamp first = sample_in_kernel(trace, 1);
  const Stamp second = sample_in_kernel(trace, 2);
  trace.stack(first, 8, 12, {0x70001});
  trace.stack(second, 8, 12, {0x70011});
  CHECK(folded(trace.etl()) == Words{"NTDLL.DLL+0x0;k.sys+0x1 1", "NTDLL.DLL+0x10;k.sys+0x2 1"});
}

TEST_CASE("a trace that has lost its start takes its interval from its end") {
  TraceBuilder trace = small_trace();
  trace.interval(GENERATE(as<std::uint16_t>(), opcode::interval_changed, opcode::sampling_ended), 10'000, 2500);
  const output::Profile profile = import(trace.etl());
  CHECK(total_weight(profile) == 4 * 250'000);
  CHECK(profile.period == 250'000);
}

TEST_CASE("a trace's first buffer names its compression and its header the buffers that were lost") {
  std::string file = small_trace().etl(true);
  file[72 + 32 + 276] = 2;
  Words warnings;
  import(file, &warnings);
  CHECK(warnings == Words{"Windows lost 2 buffers of this trace's events"});
  file[44] = 4;
  CHECK_THROWS_WITH(import(file), "the trace is compressed with XPRESS Huffman, and only XPRESS can be read");
}

TEST_CASE("a stack that has lost its inner piece is not shown") {
  TraceBuilder trace = one_process();
  trace.stack(trace.sample(12, kernel + 1), 8, 12, {0x10003, 0x70004});
  CHECK(folded(trace.etl()) == Words{"[incomplete];k.sys+0x1 1"});
}

TEST_CASE("the idle thread is dropped and its interrupts are kept") {
  TraceBuilder trace = one_process();
  trace.interval(opcode::sampling_started, 5000);
  trace.sample(0, kernel + 1);
  trace.sample(0, kernel + 2, true);
  trace.sample(12, kernel + 3, true);
  CHECK(folded(trace.etl()) == Words{"[incomplete];k.sys+0x2 1", "[incomplete];k.sys+0x3 1"});
  CHECK(total_weight(import(trace.etl())) == 1'000'000);
  CHECK(folded(trace.etl(false, 7601)) == Words{"[incomplete];k.sys+0x3 1"});
}

TEST_CASE("an address has the image or the method of its own moment") {
  TraceBuilder trace = one_process();
  for (const std::string name : {"f", "g"}) {
    trace.image(opcode::image_load, 8, 0x30000, name + ".dll");
    trace.method(Provider::clr, 143, 8, 0x50000, name);
    trace.sample(12, 0x30001);
    trace.sample(12, 0x50001);
    trace.image(opcode::end, 8, 0x30000, name + ".dll");
    trace.method(Provider::clr, 144, 8, 0x50000, name);
  }
  trace.sample(12, 0x30001);
  CHECK(folded(trace.etl()) == Words{"[incomplete];Shop.Cart.f 1", "[incomplete];Shop.Cart.g 1",
                                     "[incomplete];[anonymous code] 1", "[incomplete];f.dll+0x1 1",
                                     "[incomplete];g.dll+0x1 1"});
}

TEST_CASE("a rundown at either end names what was there all along") {
  TraceBuilder trace;
  trace.sample(12, 0x10001);
  trace.sample(12, 0x50001);
  trace.process(opcode::there_at_end, 8, "a.exe");
  trace.thread(opcode::there_at_end, 8, 12, "worker");
  trace.image(opcode::there_at_end, 8, 0x10000, "a.exe");
  trace.method(Provider::clr_rundown, GENERATE(143, 144), 8, 0x50000, "Sum");
  CHECK(folded(trace.etl()) == Words{"[incomplete];Shop.Cart.Sum 1", "[incomplete];a.exe+0x1 1"});
  CHECK(import(trace.etl()).label_sets.at(0).at("thread") == "worker");
}

TEST_CASE("a process or thread that gets a used id gets nothing else of the last") {
  TraceBuilder trace = one_process();
  trace.thread(opcode::thread_name, 8, 12, "first");
  trace.sample(12, 0x10001);
  trace.thread(opcode::end, 8, 12);
  trace.process(opcode::end, 8, "a.exe");
  trace.process(opcode::start, 8, "b.exe");
  trace.thread(opcode::start, 8, 12);
  trace.sample(12, 0x10001);
  CHECK(split(output::format_named("folded")->write(import(trace.etl()), {.threads = true}), '\n') ==
        Words{"b.exe;[incomplete];[anonymous code] 1", "first;[incomplete];a.exe+0x1 1"});
}

TEST_CASE("a trace that is cut short gives what it has and says so") {
  TraceBuilder trace = small_trace();
  for (int count = 0; count < 10; ++count) trace.sample(12, 0x10010);
  const std::string file = trace.etl();
  Words warnings;
  CHECK(import(file.substr(0, file.size() - 100), &warnings).statistics->samples >= 5);
  REQUIRE(warnings.size() == 1);
  CHECK_HAS(warnings[0], "the trace is cut short or damaged; the rest was read");
  CHECK_THROWS_WITH(import(one_process().etl()), "the trace has no CPU samples");
  CHECK(!cli::import_trace("main;parse 3\n", {}));
}

TEST_CASE("a damaged trace is refused or read safely") {
  const std::string whole = small_trace().etl(GENERATE(false, true));
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 500; ++round) {
    std::string file = whole;
    file[random() % file.size()] = static_cast<char>(random());
    try {
      read += cli::import_trace(file, [](std::string_view) {}) ? 1 : 0;
    } catch (const output::Error&) {
      continue;
    }
  }
  CHECK(read > 400);
}

}  // namespace
}  // namespace sampler::test

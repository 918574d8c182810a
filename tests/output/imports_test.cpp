#include "output/base/error.h"
#include "output/formats/folded.h"
#include "output/formats/gzip.h"
#include "output/formats/pprof.h"
#include "output/formats/speedscope.h"
#include "output/input.h"
#include "output/reports/report_writer.h"
#include "tests/support/catch.h"
#include "tests/support/child.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

const std::string perf_text =
    "# captured on: today\n#\n"
    "web worker 1 70/72 [001] 10.000100:    1000000 cpu-clock:u: \n"
    "\tffffffff81000010 do_read+0x10 ([kernel.kallsyms])\n"
    "\t            1d8f std::max<int>+0x1f (inlined)\n"
    "\t            1d8f parse(char const*)+0x1f (/srv/my shop (deleted))\n"
    "\t            12a2 main+0x22 (/srv/my shop (deleted))\n\n"
    "dd 70/70 [000] 10.001100:    3000000 cpu-clock:u: \n"
    "\t            4400 [unknown] (/usr/lib/libz.so.1)\n"
    "\t            12a2 main+0x22 (/srv/my shop (deleted))\n\n";

const std::string cpuprofile_text = R"json({"nodes":[
{"id":1,"callFrame":{"functionName":"(root)","url":"","lineNumber":-1},"hitCount":0,"children":[2,4]},
{"id":2,"callFrame":{"functionName":"","url":"file:///my%20shop/a.js","lineNumber":0},"hitCount":1,"children":[3]},
{"id":3,"callFrame":{"functionName":"parse","url":"file:///my%20shop/a.js","lineNumber":4},"hitCount":7,
 "positionTicks":[{"line":6,"ticks":5},{"line":7,"ticks":1}]},
{"id":4,"callFrame":{"functionName":"(garbage collector)","url":"","lineNumber":-1},"hitCount":2}],
"startTime":1000,"endTime":11000,"samples":[3,3,4],"timeDeltas":[1,1,1]}
)json";

const std::string evented_text = R"json({"shared":{"frames":[{"name":"main"},{"name":"parse"},{"name":"CPU_TIME"}]},
"profiles":[{"type":"evented","name":"Thread (7)","unit":"milliseconds","startValue":0,"endValue":9,"events":[
{"type":"O","frame":0,"at":1},{"type":"O","frame":1,"at":2},{"type":"O","frame":2,"at":2},
{"type":"C","frame":2,"at":8},{"type":"C","frame":1,"at":8},{"type":"C","frame":0,"at":9}]}]}
)json";

std::string imported(const std::string& file, const TextOptions& text = {}) {
  return write_folded(parse_profile(file, text.measure), text);
}

std::string import_error(const std::string& file, const std::string& measure = "") {
  try {
    parse_profile(file, measure);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was read";
}

std::string with_all_replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

TEST_CASE("perf script text has its periods and threads and inlined calls") {
  const Profile profile = parse_profile(perf_text);
  CHECK(profile.measure == Measure());
  CHECK(total_weight(profile) == 4 * millisecond);
  CHECK(imported(perf_text, {.threads = true}) ==
        "dd;main;libz.so.1+0x4400 2\nweb worker 1;main;parse(char const*);std::max<int>;do_read 1\n");
  CHECK(imported(perf_text, {.by = Key::module}) == "my shop;[kernel.kallsyms] 1\nmy shop;libz.so.1 2\n");
  CHECK(profile.label_sets.front().at(label::thread_id) == "72");
}

TEST_CASE("perf script text is read with any choice of fields") {
  for (const char* header : {"shop 70 10.5: cycles:", "shop 70 cycles:P:", "shop 70/70",
                             "shop 70 [003] 10.5: sched:sched_switch: next_prio=120",
                             "      10.5: cpu_core/cycles/:", ":-1 -1 [000] 10.5: cycles:"})
    CHECK(imported(header + std::string("\n\t 400577 parse (/shop)\n\t 4005b1 main\n")) == "main;parse 1\n");
  CHECK(imported("  shop 70 10.5: 9 cycles:  400577 parse+0x1 (/shop)\n  a.c:7\n    dd 71 10.6: 9 cycles:  ffff "
                 "main (/dd)\n  ??:0\n",
                 {.by = Key::line}) == "main 1\nparse (a.c:7) 1\n");
}

TEST_CASE("of several perf events the first is read unless another is named") {
  const std::string text = "a 1 1.0: 500 cycles:\n\t10 parse (/a)\na 1 1.1: 2 page-faults:\n\t20 load (/a)\n";
  std::string warning;
  const Profile cycles = parse_profile(text, {}, [&](std::string_view said) { warning = said; });
  CHECK_HAS(warning, "--measure chooses among cycles, page-faults");
  const Profile stored = read_pprof(write_pprof(cycles));
  CHECK(total_weight(stored) == 500);
  CHECK(total_samples(stored) == 1);
  CHECK(write_folded(stored, {}) == "parse 1\n");
  CHECK(imported(text, {.measure = "page-faults"}) == "load 1\n");
  CHECK_HAS(import_error(text, "branches"), "no data for --measure branches");
}

TEST_CASE("the name of an event cannot act as Markdown") {
  const auto comment = [](const std::string& event) {
    return write_report(parse_profile("a 1 1.0: 500 " + event + ":\n\t10 parse (/a)\n"), 1, {},
                        {Style::Kind::markdown});
  };
  CHECK_HAS(comment("inst_retired.any"), "self inst_retired.any");
  for (const char* event : {"<img/src=x>", "@shop", "[a](b)", "www.shop.invalid", "a|b"})
    CHECK(comment(event) == comment("values"));
}

TEST_CASE("a cpuprofile has the counts and lines that V8 gave it") {
  CHECK(total_weight(parse_profile(cpuprofile_text)) == 10 * millisecond);
  CHECK(imported(cpuprofile_text, {.by = Key::line}) ==
        "(anonymous) a.js:1 1\n(anonymous) a.js:1;parse (/my shop/a.js:6) 5\n(anonymous) a.js:1;parse (/my "
        "shop/a.js:7) 1\n"
        "(anonymous) a.js:1;parse 1\n(garbage collector) 2\n");
  CHECK(imported(with_all_replaced(cpuprofile_text, "hitCount", "unused")) ==
        "(anonymous) a.js:1;parse 2\n(garbage collector) 1\n");
  CHECK(
      imported(
          R"json({"head":{"functionName":"(root)","children":[{"functionName":"a","hitCount":3}]},"startTime":5,"endTime":5})json") ==
      "a 3\n");
}

TEST_CASE("both kinds of speedscope profile are read") {
  CHECK(imported(evented_text, {.threads = true}) == "Thread (7);main 2\nThread (7);main;parse 6\n");
  const std::string folded = "main;parse 6\nmain;render 2.5\n";
  CHECK(imported(with_all_replaced(evented_text, R"("at":8)", R"("at":3.5)")) == "main 13\nmain;parse 3\n");
  CHECK(imported(write_speedscope(read_folded(folded), {})) == folded);
}

TEST_CASE("other tools' files read the same however they were saved") {
  for (const std::string& clean_file : {perf_text, cpuprofile_text, evented_text}) {
    for (const std::string& saved :
         {with_all_replaced(clean_file, "\n", "\r\n"), with_all_replaced(clean_file, "\n", "\r"),
          "\uFEFF" + clean_file, "\n \n" + with_all_replaced(clean_file, "\n", "\n\n"),
          with_all_replaced(clean_file, "\n\n", "\n"), with_all_replaced(clean_file, "\t", "    "),
          test::as_powershell_writes(clean_file), gzip(clean_file)})
      CHECK(parse_profile(saved) == parse_profile(clean_file));
  }
}

TEST_CASE("a damaged file of another tool is refused with its fault") {
  CHECK_HAS(import_error(perf_text + "Warning: lost chunks!\n"),
            "line 13: 'Warning: lost chunks!' is neither a sample nor a frame");
  CHECK_HAS(import_error("shop\n\t    11a9 parse (/shop)\n"), "`perf script`");
  CHECK_HAS(import_error("a 1 1.0: cycles:\na 1 1.1: cycles:\n"), "no frames");
  CHECK_HAS(import_error(cpuprofile_text.substr(0, 200)), "cut short");
  CHECK_HAS(import_error(with_all_replaced(cpuprofile_text, "[3]", "[9]")), "node 9");
  CHECK_HAS(import_error(with_all_replaced(cpuprofile_text, "[3]", "[3,1]")), "its own caller");
  CHECK_HAS(import_error(with_all_replaced(cpuprofile_text, ":7,\n", ":-7,\n")), "negative");
  CHECK_HAS(import_error(with_all_replaced(evented_text, R"("C","frame":1)", R"("C","frame":0)")),
            "does not close");
  CHECK_HAS(import_error(with_all_replaced(evented_text, R"("frame":2)", R"("frame":3)")), "frame 3");
  CHECK_HAS(import_error(with_all_replaced(evented_text, "milliseconds", "furlongs")), "furlongs");
}

TEST_CASE("a differential file gives either side") {
  const std::string text = "\uFEFF# two runs\r\nmain;stage 2 40 55\r\n\r\nmain;draw 7 0\r\n";
  CHECK(imported(text, {.measure = "base"}) == "main;draw 7\nmain;stage 2 40\n");
  CHECK(imported(text, {.measure = "new"}) == "main;stage 2 55\n");
  CHECK_HAS(import_error(text + "main 3\n", "new"), "line 5: 'main 3' does not end in two counts");
}

TEST_CASE("a folder's exports are read only if it has nothing else") {
  const test::Scratch folder;
  test::write_text(folder / "a.cpuprofile", cpuprofile_text);
  test::write_text(folder / "b.cpuprofile", cpuprofile_text);
  int warnings = 0;
  const auto samples = [&] {
    return total_samples(read_merged({folder.path()}, [&](std::string_view) { ++warnings; }));
  };
  CHECK(samples() == 20);
  CHECK(warnings == 0);
  test::write_text(folder / "c.folded", "main 3\n");
  test::write_text(folder / "c.speedscope.json", evented_text);
  CHECK(samples() == 3);
  CHECK(warnings == 2);
}

}  // namespace
}  // namespace sampler::output

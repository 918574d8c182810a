#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "output/base/text.h"
#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"
#include "tests/support/profiles.h"

namespace sampler::test {
namespace {

using nlohmann::json;

// A folder with a base profile, and one in which `render` is slower.
class Files : public Scratch {
 public:
  Files() {
    write_text(*this / "base.folded", "main;parse 6000\nmain;render 3000\nmain;store 1000\n");
    write_text(*this / "slow.folded", "main;parse 6000\nmain;render 4200\nmain;store 1000\n");
    write_text(*this / "few.folded", "main;parse 6\nmain;render 3\n");
  }
  Result operator()(const Words& arguments) const { return sampler(arguments, {path()}); }
};

bool is_only_text(const std::string& text) {
  return std::ranges::all_of(split(text, '\n'),
                             [](const std::string& line) { return output::printable(line) == line; });
}

TEST_CASE("a recording is reported and converted to every format") {
  const Files in;
  const Target target({build_target("split.c")});
  const Recording recording = record_samples(target, 1500);
  write_text(in / "shop.pb.gz", output::write_pprof(recording.profile));

  const json report = json::parse(in({"report", "shop.pb.gz", "--json", "--top", "3"}).out);
  CHECK(report["samples"] == recording.statistics.samples);
  REQUIRE(report["rows"].size() == 3);
  CHECK(report["rows"][0]["name"] == "parse");
  CHECK_NEAR(report["rows"][0]["self"], 0.6, 0.06);
  CHECK_NEAR(report["rows"][0]["self_error"], 0.025, 0.02);
  CHECK(json::parse(in({"report", "shop.pb.gz", "shop.pb.gz", "--json"}).out)["samples"] ==
        2 * recording.statistics.samples);
  CHECK_HAS(in({"report", "shop.pb.gz", "--by", "line"}).out, "split.c:4)");
  CHECK_HAS(in({"report", "shop.pb.gz", "--callers", "^store$"}).out, "    serve_request\n");

  Words outputs;
  for (const char* extension :
       {"pprof", "folded", "html", "svg", "speedscope.json", "firefox.json", "order", "afdo.txt"})
    outputs = outputs + Words{"-o", fmt::format("out.{}", extension)};
  REQUIRE(in(Words{"convert", "shop.pb.gz"} + outputs).status == 0);
  CHECK(output::read_pprof(read_file(in / "out.pprof")) == recording.profile);
  CHECK(Stacks(read_file(in / "out.folded")).total() == recording.stacks.total());
  CHECK(read_file(in / "out.order").starts_with("parse\nrender\nstore\n"));
  CHECK(read_file(in / "out.afdo.txt").starts_with("parse:"));
}

TEST_CASE("a recording is kept when its format cannot be made of it") {
  const Files in;
  const Result result =
      in({"run", "--no-symbols", "-o", "a.afdo.txt", "-o", "a.html", "--", build_target("split.c"), "0.2"});
  CHECK(result.status == 125);
  CHECK_HAS(result.err, "no source lines");
  CHECK_HAS(result.err, "the profile was saved as");
  CHECK_HAS(read_file(in / "a.html"), "split+0x");
}

TEST_CASE("idle waits of a real process are dropped") {
  const Files in;
  const Target target({build_target("crew.c"), "waiters"});
  write_text(in / "wall.pb.gz", output::write_pprof(record(target, {"--mode", "wall", "-d", "0.3s"}).profile));
  const json report = json::parse(in({"report", "wall.pb.gz", "--no-idle", "--by", "thread", "--json"}).out);
  std::set<std::string> left;
  for (const json& row : report["rows"]) {
    if (row["self"] > 0.1) left.insert(row["name"].get<std::string>());
  }
  CHECK(left == std::set<std::string>{"on-lock", "on-peer"});
}

TEST_CASE("the gates end with the status of their verdict") {
  const Files in;
  const auto diff = [&](const char* base, const char* now) {
    return in({"diff", base, now, "--fail-above", "5%", "--json"});
  };
  CHECK(diff("base.folded", "base.folded").status == 0);
  CHECK(diff("slow.folded", "base.folded").status == 0);
  CHECK(diff("few.folded", "few.folded").status == 4);
  CHECK(diff("base.folded", "absent").status == 3);
  CHECK(in({"diff", "base.folded", "slow.folded"}).status == 0);
  const Result failed = diff("base.folded", "slow.folded");
  CHECK(failed.status == 1);
  CHECK(failed.err.starts_with("fail: render grew by 12.0%"));
  const json answer = json::parse(failed.out);
  CHECK(answer["verdict"] == "fail");
  REQUIRE(answer["blamed"].size() == 1);
  CHECK(answer["blamed"][0]["name"] == "render");
  CHECK(answer["rows"][0]["finding"] == "slower");

  write_text(in / "budgets.txt", as_powershell_writes("parse<=70%\nstore <= 15%\n"));
  const auto check = [&](const Words& more) {
    return in(Words{"check", "base.folded", "--budgets", "budgets.txt"} + more).status;
  };
  CHECK(check({}) == 0);
  CHECK(check({"--budget", "render<=20%"}) == 1);
  CHECK(check({"--budget", "rendr<=20%"}) == 4);
  CHECK(check({"--budget", "rendr<=20%", "--budget", "[pr]{1,2}arse<=20%"}) == 1);
}

TEST_CASE("a reading command names what is wrong and how to repair it") {
  const Files in;
  write_text(in / "cut.folded", "main;parse 1\nmain;ren");
  write_text(in / "huge", "");
  std::filesystem::resize_file(in / "huge", 3ULL << 30);
  const std::vector<std::tuple<Words, int, std::string>> cases = {
      {{"report"}, 2, "FILE is required"},
      {{"report", "base.folded", "--by", "colour"}, 2, "no key 'colour'"},
      {{"report", "base.folded", "--top", "-1"}, 2, "--top"},
      {{"report", "base.folded", "--focus", "a("}, 2, "--focus 'a('"},
      {{"report", "base.folded", "--json", "--markdown"}, 2, "excludes"},
      {{"report", "base.folded", "--by", "thread"}, 3, "no data for --by thread"},
      {{"report", "base.folded", "cut.folded"}, 3, "'cut.folded': line 2:"},
      {{"report", "huge"}, 3, "the limit is 2 GB"},
      {{"convert", "base.folded", "-o", "out.png"}, 2, "cannot tell the format"},
      {{"convert", "cut.folded", "-o", "base.folded"}, 3, "line 2"},
      {{"diff", "base.folded"}, 2, "two sides"},
      {{"diff", "base.folded", "slow.folded", "--fail-above", "5"}, 2, "5%"},
      {{"diff", "base.folded", "slow.folded", "-o", "out.folded"}, 2, "flame graph"},
      {{"check", "base.folded"}, 2, "no budget"},
      {{"check", "base.folded", "--budget", "parse"}, 2, "is not a budget"},
      {{"check", "base.folded", "--budgets", "few.folded"}, 3, "'few.folded': line 1:"},
      {{"check", "base.folded", "--budgets", "/dev/zero"}, 3, "the limit is 1 MB"}};
  for (const auto& [arguments, status, words] : cases) {
    const Result result = in(arguments);
    CAPTURE(arguments);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    CHECK(split(result.err, '\n').size() == 2);
    CHECK_HAS(result.err, words);
  }
  CHECK(Stacks(read_file(in / "base.folded")).total() == 10'000);
}

TEST_CASE("a differential file is refused as one profile and compared by diff") {
  const Files in;
  write_text(in / "FILE", "main;load a file 2700 3000\nmain;draw 200 0\n");
  const Result refused = in({"report", "FILE"});
  CHECK(refused.status == 3);
  CHECK(json::parse(in({"report", "FILE", "--measure", "new", "--json"}).out)["samples"] == 3000);
  const std::string script = R"(sampler() { "$0" "$@"; }; )" + split(refused.err, '`').at(1) + " --json";
  const json rows = json::parse(run({"sh", "-c", script, sampler_program()}, {in.path()}).out).at("rows");
  CHECK(rows.at(0)["name"] == "load a file");
  CHECK(rows.at(0)["self"]["base"] == 2700);
  CHECK(rows.at(0)["self"]["new"] == 3000);
}

TEST_CASE("reading commands work in a pipe") {
  const Files in;
  write_text(in / "large.pb.gz", output::write_pprof(large_profile(3000)));
  const Result result =
      run({"sh", "-c", R"("$0" convert large.pb.gz -o - | "$0" report - --top 0 | head -1)", sampler_program()},
          {in.path()});
  CHECK(result.out.ends_with(" samples\n"));
  CHECK(result.err.empty());
}

TEST_CASE("hostile names stay text with the same totals in every format and view") {
  require_program("cmark-gfm", "cmark-gfm");
  const Files in;
  write_text(in / "hostile.pb.gz", output::write_pprof(hostile_profile()));
  const std::size_t names = hostile_names().size();
  for (const char* format : {"folded", "html", "svg", "speedscope", "symbol-order", "llvm-sample"}) {
    const Result result = in({"convert", "hostile.pb.gz", "--threads", "--format", format, "-o", "-"});
    CAPTURE(format);
    CHECK(result.status == 0);
    CHECK(is_only_text(result.out));
    write_text(in / format, result.out);
  }
  CHECK(Stacks(read_file(in / "folded")).total() == 10.0 * names);
  CHECK(json::parse(in({"report", "folded", "--json"}).out)["samples"] == 10 * names);
  CHECK(json::parse(read_file(in / "speedscope"))["profiles"].size() == names);

  const std::vector<Words> commands = {{"report", "hostile.pb.gz", "--tree", "--threads"},
                                       {"report", "hostile.pb.gz", "--by", "module"},
                                       {"diff", "base.folded", "hostile.pb.gz", "--fail-above", "5%"},
                                       {"check", "hostile.pb.gz", "--budget", "script|title<=1%"}};
  for (const Words& command : commands) {
    CAPTURE(command);
    const Result text = in(command);
    CHECK((!text.out.empty() && is_only_text(text.out + text.err)));
    CHECK(json::accept(in(command + Words{"--json"}).out));
    const std::string markdown = in(command + Words{"--markdown"}).out;
    CHECK((is_only_text(markdown) && markdown.find("&#") == std::string::npos));
    write_text(in / "comment.md", markdown);
    const std::string html = output_of(
        {"cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", in / "comment.md"});
    std::map<std::string, std::size_t> tags;
    for (const std::string& piece : split("p>" + html, '<'))
      ++tags[piece.substr(piece.starts_with('/') ? 1 : 0,
                          piece.find_first_of(" >") - (piece.starts_with('/') ? 1 : 0))];
    // Each row has all of its cells, and its name as code.
    CHECK(tags["td"] == tags["th"] * (tags["tr"] / 2 - 1));
    CHECK(tags["code"] >= tags["tr"] - 2);
    for (const char* expected : {"p", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"})
      tags.erase(expected);
    CHECK(tags.empty());
  }
  std::set<std::string> reported;
  const json report = json::parse(in({"report", "hostile.pb.gz", "--json"}).out);
  for (const json& row : report["rows"]) reported.insert(row["name"].get<std::string>());
  for (const std::string& name : hostile_names()) CHECK(reported.contains(output::printable(name)));
}

}  // namespace
}  // namespace sampler::test

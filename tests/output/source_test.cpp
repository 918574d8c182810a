#include <nlohmann/json.hpp>

#include "output/source/source_writer.h"
#include "tests/output/placed_frames.h"
#include "tests/support/catch.h"
#include "tests/support/profiles.h"

namespace sampler::output {
namespace {

const std::string cart_source =
    "// Carts\nint total(void) {\n\tint sum = load();\n\n\treturn sum + total();\n}\nint other;\n";

Profile cart_profile(const std::string& file) {
  const std::string total = "total|/absent/shop|" + file;
  Profile profile =
      profile_of_frames({total + "|3;load", total + "|3", total + "|5;" + total + "|3", total + "|5", "subtotal"});
  profile.functions.front().start_line = 2;
  return profile;
}

std::string source_of(const Profile& profile, const std::vector<std::string>& folders = {}, Style style = {},
                      const std::string& name = "total") {
  return write_source(profile, 1, {.view = View::source, .subject = Pattern(name)}, folders, style);
}

nlohmann::json first_listing(const Profile& profile, const std::vector<std::string>& folders = {}) {
  return nlohmann::json::parse(source_of(profile, folders, {Style::Kind::json})).at("rows").at(0);
}

TEST_CASE("each line of a function has its share however the file was saved") {
  const test::Scratch folder;
  const std::string file = folder / "cart.c";
  for (const std::string& saved : {cart_source, "\uFEFF" + cart_source, test::as_powershell_writes(cart_source)}) {
    test::write_text(file, saved);
    CHECK(source_of(cart_profile(file)) == "50 samples\n\ntotal takes 80.0%, in " + file +
                                               "\n   self   total    line\n"
                                               "                      2  int total(void) {\n"
                                               "  40.0%   60.0% >     3      int sum = load();\n"
                                               "                      4\n"
                                               "  20.0%   40.0%       5      return sum + total();\n"
                                               "                      6  }\n");
  }
}

TEST_CASE("a source that was built elsewhere is found by the end of its path") {
  const test::Scratch folder;
  const Profile profile = cart_profile(R"(C:\build\shop\cart.c)");
  CHECK(first_listing(profile)["source"] == "missing");
  CHECK(first_listing(profile)["lines"][0]["total"] == 0.6);
  for (const char* name : {"shop", "tests", "tools"}) {
    std::filesystem::create_directories(folder.path() / "src" / name);
    test::write_text(folder.path() / "src" / name / "cart.c", cart_source);
  }
  CHECK(first_listing(profile, {folder.path()})["source_path"] == folder / "src/shop/cart.c");
  std::filesystem::remove_all(folder / "src/shop");
  CHECK(first_listing(profile, {folder.path()})["source"] == "missing");
}

TEST_CASE("a source that has changed is called so") {
  const test::Scratch folder;
  const std::string file = folder / "cart.c";
  Profile profile = cart_profile(file);
  test::write_text(file, "\n" + cart_source);
  CHECK_HAS(source_of(profile), "The source has changed: line 5 has samples");
  CHECK(first_listing(profile)["lines"][0]["text"].is_null());

  test::write_text(file, cart_source);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  profile.started = now + std::chrono::hours(1);
  CHECK(first_listing(profile)["source"] == "found");
  test::write_text(folder / "shop", "");
  std::filesystem::last_write_time(folder / "shop", std::filesystem::last_write_time(file) - std::chrono::hours(1));
  profile.mappings.front().path = folder / "shop";
  CHECK_HAS(source_of(profile), "modified after the program was built");
  profile.started = now - std::chrono::hours(1);
  CHECK_HAS(source_of(profile), "modified after the recording began");

  test::write_text(folder / "cart.py", "import os\nimport sys\ndef total():\n    a = 1\n    return a\n");
  CHECK_HAS(source_of(cart_profile(folder / "cart.py")), "no longer starts at line 2");
}

TEST_CASE("a function with no lines or no regular file gets a word and no listing") {
  CHECK_HAS(source_of(cart_profile("cart.c"), {}, {}, "subtotal"), "has no lines for it; build it with -g");
  CHECK_HAS(source_of(cart_profile("cart.c"), {}, {}, "absent"), "Nothing matches absent\n");
  CHECK_HAS(source_of(cart_profile("cart.c"), {}, {}, "totla"), "Nothing matches totla; did you mean total?\n");
  CHECK(first_listing(cart_profile("/dev/zero"))["source"] == "missing");
}

TEST_CASE("source stays text in a terminal and in Markdown") {
  const test::Scratch folder;
  test::write_text(folder / "cart.c", "\nint total() {\n```\x1b[2J\n\n```\n");
  const std::string markdown = source_of(cart_profile(folder / "cart.c"), {}, {Style::Kind::markdown});
  CHECK_HAS(markdown, "\n````\n   self");
  CHECK_HAS(markdown, "```\\x1b[2J");
}

}  // namespace
}  // namespace sampler::output

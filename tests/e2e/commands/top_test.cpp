#include <fmt/format.h>
#include <re2/re2.h>

#include "output/formats/pprof.h"
#include "tests/e2e/recording.h"
#include "tests/support/languages.h"

namespace sampler::test {
namespace {

// A shell in a tmux server of its own, in which `sampler top` has been typed. The shell is one that never repairs
// the terminal itself.
class Terminal {
 public:
  explicit Terminal(const Words& arguments) {
    wait_until("tmux listens", [&] { return std::filesystem::exists(folder_ / "socket"); });
    tmux({"new-session", "-d", "-x", "100", "-y", "20", "-c", folder_.path(), "env PS1='$ ' sh"});
    type("stty -g >before; echo history-$((1+1))");
    wait_for("history-2");
    type(fmt::format("sh -c 'echo $$ >pid; ulimit -c 0; exec {} top {}'", sampler_program(),
                     fmt::join(arguments, " ")));
  }

  const Scratch& folder() const { return folder_; }
  std::string tmux(const Words& command) const {
    return output_of(Words{"tmux", "-u", "-S", folder_ / "socket"} + command);
  }
  void press(const std::string& key) const { tmux({"send-keys", key}); }
  void type(const std::string& line) const { tmux({"send-keys", "-l", line, ";", "send-keys", "Enter"}); }
  std::string screen() const { return tmux({"capture-pane", "-p"}); }
  void signal(int number) const { ::kill(std::stoi(read_file(folder_ / "pid")), number); }

  std::string wait_for(const std::string& pattern) const {
    std::string seen;
    try {
      wait_until("the screen shows " + pattern, [&] { return RE2::PartialMatch(seen = screen(), pattern); });
    } catch (const std::exception& error) {
      FAIL(error.what() << "\n" << seen);
    }
    return seen;
  }

  void check_restored() const {
    wait_until("the terminal is given back", [&] {
      return tmux({"display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}"}) == "010\n" &&
             output_of({"stty", "-g", "-F", split(tmux({"display", "-p", "#{pane_tty}"}), '\n').at(0)}) ==
                 read_file(folder_ / "before");
    });
  }

  std::string exit_status() const {
    type("echo status=$?.");
    std::string status;
    RE2::PartialMatch(wait_for(R"(status=\d+\.)"), R"(status=(\d+)\.)", &status);
    return status;
  }

 private:
  Scratch folder_;
  Child server_{{"tmux", "-D", "-u", "-f", "/dev/null", "-S", folder_ / "socket"}};
};

TEST_CASE("top shows Java and each interpreter") {
  require_program("tmux", "tmux");
  const Target target(shop_target(GENERATE("java-17", "node", "python-3.11", "ruby-3.1", "php-8.2"), "split"));
  Terminal({target.pid()}).wait_for(R"(%  \S*spin\b)");
}

TEST_CASE("top shows and sorts and pauses and saves") {
  require_program("tmux", "tmux");
  const Target target({build_target("split.c")});
  const Terminal terminal({target.pid()});
  terminal.wait_for(
      R"(\*self +total  function\n +[56]\d\.\d% +[56]\d\.\d%  parse\n +[23]\d\.\d% .* render\n.* store\n)");
  terminal.press("o");
  terminal.wait_for(R"(self +\*total  function\n.* (100\.0|99\.\d)%  )");

  terminal.press("a");
  terminal.press("p");
  const std::string paused = terminal.wait_for(R"(PAUSED.*\nAll )");
  target.wait_for_work(2.5);
  CHECK(terminal.screen() == paused);
  terminal.press("p");
  CHECK(split(terminal.wait_for("p pause"), '\n').at(1) != split(paused, '\n').at(1));

  terminal.press("s");
  terminal.wait_for("Wrote sampler-" + target.pid() + ".pb.gz");
  CHECK_NEAR(Stacks(read_file(terminal.folder() / ("sampler-" + target.pid() + ".folded"))).share(";parse$"), 0.6,
             0.06);
  terminal.tmux({"resize-window", "-x", "30", "-y", "8"});
  terminal.press("o");
  terminal.wait_for(R"(^(.*\n){4}.*parse\n(.*\n){2}q quit.*\.\.\.\n$)");
  terminal.tmux({"resize-window", "-x", "100", "-y", "40"});

  const Words files = terminal.folder().names();
  terminal.press("q");
  terminal.wait_for("Samples ");
  terminal.check_restored();
  CHECK(terminal.exit_status() == "0");
  CHECK(terminal.folder().names() == files);
}

TEST_CASE("top shows each thread and its name stays text") {
  require_program("tmux", "tmux");
  const Target target({build_target("crew.c"), "spinners"});
  const Terminal terminal({target.pid()});
  terminal.wait_for("spin_left");
  terminal.press("t");
  const std::string list = terminal.wait_for(R"(\\x1b\[2Jcaf\x{e9} 12 \(\d+\) +spin_right)");
  CHECK(RE2::PartialMatch(list, R"(left \(\d+\) +spin_left)"));
  terminal.press("Enter");
  const std::string first = terminal.wait_for(R"(, thread .*\n(.*\n){3} +(100\.0|9\d\.\d)% .* spin_)");
  terminal.press("Escape");
  terminal.wait_for("hottest function");
  // The two change places, and the selection keeps to its thread.
  wait_until("the other thread is chosen", [&] {
    for (const char* key : {"Down", "Up"}) {
      terminal.press(key);
      terminal.press("Enter");
      if (split(terminal.wait_for(", thread "), '\n').at(0) != split(first, '\n').at(0)) return true;
      terminal.press("t");
      terminal.wait_for("hottest function");
    }
    return false;
  });
}

TEST_CASE("top lists several processes and shows the functions and threads of each") {
  require_program("tmux", "tmux");
  const Target target({build_target("siblings.c")});
  const Terminal terminal({target.pid(), "--children"});
  const std::string list = terminal.wait_for(R"(pid  process +hottest function\n(.*%.* \d+  .* spin_\w+\n){2})");
  CHECK_HAS(list, "spin_elder");
  CHECK_HAS(list, "spin_younger");

  terminal.press("Enter");
  std::string pid;
  std::string function;
  REQUIRE(RE2::PartialMatch(terminal.wait_for(R"(\*self)"),
                            R"(^.* \((\d+)\), 1 thread\n(?:.*\n){3} +(?:100\.0|9\d\.\d)% .* (spin_\w+))", &pid,
                            &function));
  CHECK(RE2::PartialMatch(list, " " + pid + "  .* " + function));
  terminal.press("t");
  terminal.wait_for(R"(thread +hottest function\n +100\.0% .*\()" + pid + R"(\) +)" + function + "\n\n");
  terminal.press("Escape");
  terminal.wait_for("pid  process");
  terminal.press("l");
  terminal.wait_for(R"(\*self.*\n(.* spin_\w+\n){2})");
}

TEST_CASE("top restores the terminal however it ends") {
  require_program("tmux", "tmux");
  const int number = GENERATE(0, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGKILL);
  CAPTURE(number);
  const Target target({build_target("split.c")});
  const Terminal terminal({target.pid(), "--engine", "ptrace", "-o", "top.pb.gz"});
  terminal.wait_for("parse");
  CHECK(terminal.tmux({"display", "-p", "#{alternate_on}#{cursor_flag}"}) == "10\n");
  number == 0 ? target.signal(SIGKILL) : terminal.signal(number);
  terminal.check_restored();
  const bool is_caught = number == 0 || number == SIGINT || number == SIGTERM || number == SIGHUP;
  CHECK(terminal.exit_status() == std::to_string(is_caught ? 0 : 128 + number));
  if (is_caught) CHECK(!output::read_pprof(read_file(terminal.folder() / "top.pb.gz")).stacks.empty());
  if (number != 0) target.wait_for_work(0.02);
}

TEST_CASE("top gives the terminal back on Ctrl-Z and takes it again") {
  require_program("tmux", "tmux");
  const Target target({build_target("split.c")});
  const Terminal terminal({target.pid()});
  terminal.wait_for("parse");
  terminal.press("C-z");
  terminal.wait_for("history-2(.*\n)*.*Stopped");
  terminal.check_restored();
  terminal.type("fg");
  terminal.wait_for("parse(.*\n)*q quit");
  terminal.press("q");
  terminal.check_restored();
  CHECK(terminal.exit_status() == "0");
}

TEST_CASE("top without a terminal points to attach") {
  const Target target({build_target("split.c")});
  const Result result = sampler({"top", target.pid()});
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK_HAS(result.err, "sampler attach");
}

}  // namespace
}  // namespace sampler::test

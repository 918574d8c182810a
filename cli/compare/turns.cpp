#include "cli/compare/turns.h"

#include <fmt/core.h>

#include "attach/command.h"
#include "cli/export/shell_command.h"
#include "cli/signals.h"
#include "output/input.h"
#include "output/io/files.h"
#include "output/io/paths.h"
#include "output/io/text_file.h"

namespace sampler::cli {
namespace {

constexpr std::array side_names = {"base", "new"};

void remove_if_there(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(output::as_path(path), ignored);
}

// Such as ", after printing 'no such file'". Empty if there is nothing.
std::string last_words_in(const std::string& log) try {
  const std::string text = output::read_file(log, 100);
  output::TextLines lines(text);
  std::string_view last;
  while (const auto line = lines.next()) last = *line;
  return last.empty() ? "" : ", after printing " + output::quoted(last);
} catch (const output::Error&) {
  return {};
}

}  // namespace

Turns::Turns(const CompareOptions& options) : options_(options) {
  for (std::size_t side = 0; side < words_.size(); ++side) {
    words_[side] = logged_shell_command(options.commands[side], log_path(side));
    std::error_code error;
    std::filesystem::create_directories(output::as_path(folder_of(side)), error);
    if (error)
      throw output::Error(fmt::format("cannot make the folder '{}': {}", folder_of(side), error.message()),
                          "name another with -o");
    for (std::size_t pair = 0; pair < most_pairs; ++pair) remove_if_there(profile_path(side, pair));
  }
  // If this comparison fails, an earlier verdict must not be taken for its own.
  for (const std::string& path : {comment_path(), page_path()}) {
    output::check_writable(path);
    remove_if_there(path);
  }
}

std::string Turns::path_of(const std::string& name) const {
  return output::as_text(output::as_path(options_.folder) / name);
}

std::string Turns::folder_of(std::size_t side) const { return path_of(side_names.at(side)); }

std::string Turns::profile_path(std::size_t side, std::size_t pair) const {
  return fmt::format("{}/{}.pb.gz", folder_of(side), pair + 1);
}

// In a process of its own, since a recording takes over signals and threads for good.
void Turns::record(std::size_t side) const {
  std::vector<std::string> words = {output::as_text(std::filesystem::read_symlink("/proc/self/exe")), "run",
                                    "--quiet", "--output=" + profile_path(side, pairs_)};
  words.insert(words.end(), options_.recording_flags.begin(), options_.recording_flags.end());
  words.emplace_back("--");
  words.insert(words.end(), words_[side].begin(), words_[side].end());
  attach::Command recorder(words);
  forward_stop_signals(recorder.id());
  const int status = recorder.wait();
  forward_stop_signals(0);
  if (status == 0 || stop_requested()) return;
  throw attach::Error(fmt::format("run {} of the {} command ended with status {}{}", pairs_ + 1,
                                  side_names.at(side), status, last_words_in(log_path(side))),
                      fmt::format("both commands must succeed; its output is in {}", log_path(side)));
}

bool Turns::run_pair() {
  // Each side goes first in turn, so that neither always finds the caches as the other has left them.
  for (const std::size_t side : {pairs_ % 2, 1 - pairs_ % 2}) {
    if (!stop_requested()) record(side);
  }
  if (!stop_requested()) {
    ++pairs_;
    return true;
  }
  for (std::size_t side = 0; side < words_.size(); ++side) remove_if_there(profile_path(side, pairs_));
  return false;
}

output::Runs Turns::read() const {
  output::RunCollector collector;
  for (const output::Side side : {output::Side::base, output::Side::changed}) {
    const auto take = [&](output::Profile run) {
      output::choose_measure(run, options_.text);
      collector.add(side, std::move(run));
    };
    for (std::size_t pair = 0; pair < pairs_; ++pair)
      output::for_each_profile(profile_path(static_cast<std::size_t>(side), pair), take, [](std::string_view) {});
  }
  return collector.take();
}

}  // namespace sampler::cli

#include "cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <mutex>

#include "output/base/text.h"
#include "output/io/files.h"

namespace sampler::cli::log {
namespace {

std::function<void(const std::string&)> diverted_to;

// spdlog's own would leave UTF-8 to the code page of a Windows console.
class ErrorSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    output::write_to_stderr(std::string(message.payload.begin(), message.payload.end()) + "\n");
  }
  void flush_() override {}
};

spdlog::logger& logger() {
  static spdlog::logger instance("sampler", std::make_shared<ErrorSink>());
  return instance;
}

spdlog::level::level_enum convert(Level level) {
  return level == Level::detail ? spdlog::level::debug
         : level == Level::info ? spdlog::level::info
                                : spdlog::level::warn;
}

void write(spdlog::level::level_enum level, std::string_view prefix, std::string_view line) {
  const std::string text = std::string(prefix) + output::printable(line);
  if (diverted_to) return diverted_to(text);
  logger().log(level, spdlog::string_view_t(text));
}

}  // namespace

void set_level(Level least) { logger().set_level(convert(least)); }
bool shows(Level level) { return logger().should_log(convert(level)); }

void divert(std::function<void(const std::string&)> take) { diverted_to = std::move(take); }

void detail(std::string_view line) { write(spdlog::level::debug, "", line); }
void info(std::string_view line) { write(spdlog::level::info, "", line); }
void warning(std::string_view line) { write(spdlog::level::warn, "sampler: warning: ", line); }

void error(std::string_view cause, std::string_view remedy) {
  write(spdlog::level::err, "sampler: error: ", cause);
  write(spdlog::level::err, "  ", remedy);
}

}  // namespace sampler::cli::log

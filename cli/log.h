#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// Messages for people, on stderr. Each call is one line, and whatever is in it stays text.
namespace sampler::cli::log {

enum class Level : std::uint8_t { detail, info, warning };

void set_level(Level least);
bool shows(Level level);

// Hands each line to `take` and not to stderr, until that is null again. Call it while no other thread logs.
void divert(std::function<void(const std::string&)> take);

void detail(std::string_view line);
void info(std::string_view line);
void warning(std::string_view line);
void error(std::string_view cause, std::string_view remedy);

}  // namespace sampler::cli::log

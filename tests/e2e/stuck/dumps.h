#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/recording.h"

namespace sampler::test {

using Json = nlohmann::json;

inline std::string dump_text(const Child& target, const Words& flags = {}) {
  return output_of(Words{sampler_program(), "dump", target.pid()} + flags);
}

inline Json dump_json(const Child& target, const Words& flags = {}) {
  return Json::parse(dump_text(target, flags + Words{"--json"}));
}

// The first dump of which `is_ready` holds, since a target's threads take a moment to get where they stay.
inline Json dump_when(const Child& target, const std::function<bool(const Json&)>& is_ready) {
  Json dump;
  wait_until("a dump shows that the target is stuck", [&] { return is_ready(dump = dump_json(target)); });
  return dump;
}

// The 25 lines that a terminal shows.
inline std::string first_screen(const std::string& text) {
  std::string screen;
  const Words lines = split(text, '\n');
  for (std::size_t index = 0; index < lines.size() && index < 25; ++index) screen.append(lines[index]).append("\n");
  return screen;
}

inline const Json& dumped_thread(const Json& dump, const std::string& name) {
  for (const Json& thread : dump.at("threads")) {
    if (thread.at("name") == name) return thread;
  }
  throw std::runtime_error("no thread is named " + name);
}

// Of a thread or a task, leaf first.
inline Words functions_of(const Json& stack) {
  Words names;
  for (const Json& frame : stack.at("frames")) names.push_back(frame.at("name"));
  return names;
}

// The names of the threads in each.
inline std::set<std::set<std::string>> deadlocks_of(const Json& dump) {
  std::set<std::set<std::string>> all;
  for (const Json& deadlock : dump.at("deadlocks")) {
    std::set<std::string> names;
    for (const Json& thread : dump.at("threads")) {
      if (std::count(deadlock.begin(), deadlock.end(), thread.at("tid")) > 0) names.insert(thread.at("name"));
    }
    all.insert(names);
  }
  return all;
}

// For a busy target. The dumps must have caught waits for a lock, or they would show nothing.
inline void check_never_deadlocked(const Child& target, int dumps) {
  int waits = 0;
  for (int done = 0; done < dumps; ++done) {
    const Json dump = dump_json(target);
    for (const Json& finding : dump.at("findings")) REQUIRE(finding.at("kind") != "deadlock");
    REQUIRE(dump.at("deadlocks").empty());
    for (const char* list : {"threads", "tasks"}) {
      for (const Json& each : dump.at(list))
        waits += each.at("wait").is_object() && each.at("wait").at("kind") == "lock" ? 1 : 0;
    }
  }
  CHECK(waits > 0);
}

}  // namespace sampler::test

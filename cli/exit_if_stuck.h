#pragma once

#include <cstdlib>
#include <future>
#include <string>

#include "attach/stuck_detector.h"
#include "cli/exit_status.h"
#include "cli/log.h"
#include "cli/signals.h"

namespace sampler::cli {

// While it lives, ends the program with an error if the thread that made it gets stuck on `target`. It is for work
// that has nothing to save.
class ExitIfStuck {
 public:
  explicit ExitIfStuck(const std::string& target) {
    detector_.watch_this_thread();
    thread_ = start_background_thread([this, target] {
      while (end_.wait_for(attach::StuckDetector::interval) != std::future_status::ready) {
        if (detector_.stuck_for() < 2 * attach::StuckDetector::patience) continue;
        const attach::Error error = attach::stuck_error(target);
        log::error(error.what(), error.remedy());
        std::_Exit(exit_status::not_done);
      }
    });
  }
  ExitIfStuck(const ExitIfStuck&) = delete;
  ExitIfStuck& operator=(const ExitIfStuck&) = delete;
  ~ExitIfStuck() {
    ended_.set_value();
    thread_.join();
  }

 private:
  attach::StuckDetector detector_;
  std::promise<void> ended_;
  std::future<void> end_ = ended_.get_future();
  std::thread thread_;
};

}  // namespace sampler::cli

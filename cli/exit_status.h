#pragma once

namespace sampler::cli::exit_status {

constexpr int done = 0;
constexpr int gate_failed = 1;
constexpr int wrong_usage = 2;
constexpr int not_done = 3;
constexpr int cannot_judge = 4;

// `run` passes its command's status on, so it keeps to those of `env` for its own.
constexpr int run_failed = 125;
constexpr int cannot_run = 126;
constexpr int not_found = 127;

}  // namespace sampler::cli::exit_status

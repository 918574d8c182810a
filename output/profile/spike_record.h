#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace sampler::output {

// A spike as it is reported, in terms that need no profile. The members' names are the JSON fields.
struct SpikeRecord {
  double start_s = 0;
  double duration_s = 0;
  std::string thread;
  std::string name;
  std::string kind;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::size_t threads = 1;
  double excess_s = 0;
  std::string wait;
  std::string caller;
  std::vector<std::string> stack;
};

void to_json(nlohmann::ordered_json& json, const SpikeRecord& spike);

// "worker (4012)", or "worker (4012) +3" if more threads had it.
std::string threads_of(const SpikeRecord& spike);

// "called by save_order, sleeping in futex"; may be empty.
std::string circumstances_of(const SpikeRecord& spike);

}  // namespace sampler::output

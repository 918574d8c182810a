#pragma once

#include <deque>

#include "attach/etw/machine.h"

namespace sampler::attach::etw {

struct JoinedSample {
  Stamp stamp = 0;
  std::shared_ptr<KnownThread> thread;
  Duration weight{};
  std::vector<std::uint64_t> frames;  // leaf first; only the leaf if its stack did not come
};

// Gives each sample its stack. That comes later, in pieces, each of which may be a key that is defined later still.
class StackJoiner {
 public:
  StackJoiner(Machine& machine, Duration interval) : machine_(machine), interval_(interval) {}

  // In the order of their times.
  void add(const Event& event);

  // The oldest, unless it is after `stamp`.
  std::optional<JoinedSample> take(Stamp stamp);

 private:
  struct Piece {
    std::vector<std::uint64_t> frames;
    bool is_known = false;
    bool starts_in_kernel = false;
    bool ends_in_user_code = false;
  };
  struct Pending {
    JoinedSample sample;
    bool is_in_interrupt = false;
    bool shares_user_stack = false;  // its user stack has the stamp of another event
    std::vector<std::shared_ptr<const Piece>> pieces;
  };

  void add_interval(const Event& event);
  void add_sample(const Event& event);
  void add_piece(const Event& event);
  void define_key(const Event& event);
  void serve_waiting_samples(ThreadId thread, Stamp stamp, const std::shared_ptr<const Piece>& piece);
  Pending* find(ThreadId thread, Stamp stamp);

  Machine& machine_;
  Duration interval_;
  bool is_interval_known_ = false;
  std::deque<Pending> pending_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Piece>> undefined_keys_;
  // The samples of each thread that wait for its user stack.
  std::unordered_map<ThreadId, std::vector<Stamp>> in_kernel_;
};

}  // namespace sampler::attach::etw

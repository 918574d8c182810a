#include <algorithm>
#include <deque>
#include <numeric>

#include "output/profile/core_use.h"
#include "output/timeline/conditions.h"

namespace sampler::output {
namespace {

class CpuWatch final : public ConditionWatch {
 public:
  explicit CpuWatch(const Condition& condition)
      : cores_(condition.cores), bin_(std::max<Nanoseconds>(condition.time / bins_in_window, 1)) {}

  std::vector<Span> holds_in(const Profile& part, Nanoseconds start, double on_core) override {
    const Timeline& timeline = part.timeline.value();
    for (Slice slice : timeline.slices) {
      if (!is_on_core(part.label_sets[part.stacks[slice.stack].labels])) continue;
      slice.start += start;
      slice.end += start;
      slice.weight = static_cast<Weight>(on_core * static_cast<double>(slice.weight));
      add(slice);
    }
    std::vector<Span> spans;
    for (; judged_ + bin_ <= start + timeline.extent().end; judged_ += bin_) {
      bins_.resize(std::max<std::size_t>(bins_.size(), bins_in_window));
      const Weight used = std::accumulate(bins_.begin(), bins_.begin() + bins_in_window, Weight{0});
      bins_.pop_front();
      // Use that hovers at the limit would else begin to hold again and again.
      const double limit = holds_ ? 0.8 * cores_ : cores_;
      holds_ = static_cast<double>(used) > limit * static_cast<double>(bins_in_window * bin_);
      if (holds_) spans.push_back({judged_, judged_ + bin_});
    }
    return spans;
  }

 private:
  static constexpr std::int64_t bins_in_window = 10;

  void add(const Slice& slice) {
    const Nanoseconds first = std::max(slice.start, judged_) / bin_ * bin_;
    for (Nanoseconds time = first; time == first || time < slice.end; time += bin_) {
      const auto index = static_cast<std::size_t>((time - judged_) / bin_ + bins_in_window - 1);
      bins_.resize(std::max(bins_.size(), index + 1));
      bins_[index] += part_in(slice, {time == first ? INT64_MIN : time, time + bin_}).weight;
    }
  }

  double cores_;
  Nanoseconds bin_;
  Nanoseconds judged_ = 0;
  std::deque<Weight> bins_;  // the window that ends with the bin at `judged_`, and then later ones
  bool holds_ = false;
};

}  // namespace

std::unique_ptr<ConditionWatch> watch_cpu(const Condition& condition) {
  return std::make_unique<CpuWatch>(condition);
}

}  // namespace sampler::output

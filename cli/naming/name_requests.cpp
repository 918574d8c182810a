#include "cli/naming/name_requests.h"

#include "symbols/jit/jit_module.h"

namespace sampler::cli {

void NameRequester::add(const unwind::Frame& frame) {
  if (frame.code != symbols::jit_code) {
    if (!modules_seen_.contains(frame.code)) requests_.modules.push_back(modules_[frame.code].names());
    modules_seen_.insert(frame.code);
    requests_.frames.push_back(frame);
  } else if (!known_.contains(frame)) {
    requests_.known.emplace_back(frame, modules_.jit().name(frame.offset));
    known_.insert(frame);
  }
}

unwind::Frame NameRequester::add_kernel_function(const std::string& function) {
  const unwind::Frame frame = kernel_frame(function);
  if (known_.insert(frame).second)
    requests_.known.emplace_back(frame, symbols::Naming{{{function, function}}, true});
  return frame;
}

void NameRequester::add_new(const StackTable& stacks) {
  for (; nodes_seen_ < stacks.nodes().size(); ++nodes_seen_) {
    const unwind::Frame& frame = stacks.nodes()[nodes_seen_].frame;
    if (frame.code == kernel_code) {
      add_kernel_function(stacks.kernel_function(frame));
    } else {
      add(frame);
    }
  }
}

NameRequests NameRequester::take() {
  for (const std::uint64_t address : modules_.jit().take_renamed())
    requests_.known.emplace_back(unwind::Frame{symbols::jit_code, address}, modules_.jit().name(address));
  return std::exchange(requests_, {requests_.interval});
}

void NameRequester::start_interval() {
  ++requests_.interval;
  nodes_seen_ = StackTable::root_count;
  known_.clear();
  modules_seen_.clear();
}

}  // namespace sampler::cli

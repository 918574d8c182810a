#pragma once

#include <unordered_map>

#include "unwind/runtimes/runtime.h"
#include "unwind/runtimes/vm/chain_reader.h"

namespace sampler::unwind::vm {

// Turns noted frames into named ones.
class FrameNames {
 public:
  // `reader` must not be the one that reads stopped threads.
  FrameNames(const RuntimeContext& context, std::unique_ptr<ChainReader> reader, std::string placeholder)
      : context_(context), reader_(std::move(reader)), placeholder_(std::move(placeholder)) {}

  // Keeps the copies that a reader has made.
  void learn(std::span<const std::uint64_t> copies);

  Frame frame_of(const NotedFrame& frame);

 private:
  struct Function {
    symbols::Naming naming;
    std::unordered_map<std::uint64_t, symbols::JitModule::MethodId> by_place;
  };

  Function* find(const NotedFrame& frame);

  const RuntimeContext& context_;
  std::unique_ptr<ChainReader> reader_;
  std::string placeholder_;
  std::unordered_map<std::uint64_t, Function> functions_;  // by their marks
};

}  // namespace sampler::unwind::vm

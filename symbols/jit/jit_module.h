#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "symbols/module.h"

namespace sampler::symbols {

// The generated methods that were sampled, in any process. An address here is a method's number and an offset in
// it, so it keeps its meaning when the runtime puts other code in that place.
class JitModule final : public Module {
 public:
  using MethodId = std::uint32_t;
  // Gives a method's frame the file and line at an offset, and may put inlined ones before it.
  using Lines = std::function<void(std::uint32_t offset, std::vector<SourceFrame>&)>;

  using MethodIds = std::unordered_set<MethodId>;

  // The most at a time. Further ones have no name.
  static constexpr std::size_t most_methods = 500'000;

  JitModule();

  // Methods that have no lines and are named alike are one.
  MethodId add(Naming naming, Lines lines = {});

  // For code whose name may still come.
  MethodId add_unnamed(std::uint64_t process_address);
  void rename(MethodId method, Naming naming);

  std::uint64_t address_of(MethodId method, std::uint64_t offset) const {
    return std::uint64_t{method} << 32 | (methods_.at(method).lines ? static_cast<std::uint32_t>(offset) : 0);
  }
  const Naming& method_at(std::uint64_t address) const { return methods_.at(method_of(address)).naming; }

  // With its line. Unlike a file's, these names are given on the thread that unwinds, which is where they come
  // from.
  Naming name(std::uint64_t address) const;

  void forget_all_but(const MethodIds& kept);

  std::vector<std::uint64_t> take_renamed() { return std::exchange(renamed_, {}); }
  bool is_full() const { return methods_.size() >= most_methods || next_id_ == UINT32_MAX; }

 private:
  struct Method {
    Naming naming;
    Lines lines;
    std::uint64_t process_address = 0;
  };

  static MethodId method_of(std::uint64_t address) { return static_cast<MethodId>(address >> 32); }
  MethodId append(Method method);

  std::unordered_map<MethodId, Method> methods_;
  MethodId next_id_ = 0;
  std::unordered_map<std::string, MethodId> by_description_;
  std::vector<std::uint64_t> renamed_;
};

}  // namespace sampler::symbols

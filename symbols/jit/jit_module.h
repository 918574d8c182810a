#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "symbols/module.h"

namespace sampler::symbols {

// The generated methods that were sampled, in any process. An address here is a method's number and an offset in
// it, so it keeps its meaning when the runtime puts other code in that place.
class JitModule final : public Module {
 public:
  using MethodId = std::uint32_t;
  // Gives the file and line at an offset.
  using Lines = std::function<void(std::uint32_t offset, SourceFrame&)>;

  // Further ones have no name.
  static constexpr std::size_t most_methods = 500'000;

  explicit JitModule(ModuleId id);

  // Methods that have no lines and are named alike are one.
  MethodId add(Naming naming, Lines lines = {});

  // For code whose name may still come.
  MethodId add_unnamed(std::uint64_t process_address);
  void rename(MethodId method, Naming naming);

  std::uint64_t address_of(MethodId method, std::uint64_t offset) const {
    return std::uint64_t{method} << 32 | (methods_[method].lines ? static_cast<std::uint32_t>(offset) : 0);
  }
  const Naming& method_at(std::uint64_t address) const { return methods_[address >> 32].naming; }

  // The offset in its method; or in the process, if that has no name.
  std::uint64_t shown_address(std::uint64_t address) const {
    return methods_[address >> 32].process_address + (address & UINT32_MAX);
  }

  bool holds_managed_code() const override { return true; }
  std::optional<Naming> name_managed(std::uint64_t address) override;
  std::vector<std::uint64_t> take_renamed() { return std::exchange(renamed_, {}); }
  bool is_full() const { return methods_.size() >= most_methods; }

 private:
  struct Method {
    Naming naming;
    Lines lines;
    std::uint64_t process_address = 0;
  };

  MethodId append(Method method);

  std::deque<Method> methods_;
  std::unordered_map<std::string, MethodId> by_description_;
  std::vector<std::uint64_t> renamed_;
};

}  // namespace sampler::symbols

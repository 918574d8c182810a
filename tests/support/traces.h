#pragma once

#include <string>

#include "attach/etw/event.h"

// ETW's events and files, made in code. A stamp is 100 ns.
namespace sampler::test {

template <typename... Value>
std::string bytes_of(const Value&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

class TraceBuilder {
 public:
  using Stamp = attach::etw::Stamp;
  using Addresses = std::vector<std::uint64_t>;

  static constexpr std::int64_t frequency = 10'000'000;

  explicit TraceBuilder(std::uint8_t pointer_size = 8) : pointer_size_(pointer_size) {}

  // Each event comes one stamp after the last, or at this one.
  Stamp now = 1000;

  void process(std::uint16_t opcode, int id, const std::string& name, int parent = 0);
  void thread(std::uint16_t opcode, int process, int id, const std::string& name = "");
  void image(std::uint16_t opcode, int process, std::uint64_t start, const std::string& path);
  void interval(std::uint16_t opcode, std::uint32_t stamps, std::uint32_t before = 10'000);
  Stamp sample(int thread, std::uint64_t address, bool in_interrupt = false);
  void stack(Stamp of, int process, int thread, const Addresses& frames);
  void stack_key(std::uint16_t opcode, Stamp of, int process, int thread, std::uint64_t key);
  void define_key(std::uint64_t key, const Addresses& frames);
  // It is 0x100 bytes long, and in the class Shop.Cart.
  void method(attach::etw::Provider provider, std::uint16_t id, int process, std::uint64_t start,
              const std::string& name);

  const std::vector<attach::etw::Event>& events() const { return events_; }

  // The events take turns among the buffers of two processors.
  std::string etl(bool is_packed = false, std::uint32_t windows_build = 19041) const;

 private:
  std::string pointers(const Addresses& values) const;
  void add(attach::etw::Provider provider, std::uint16_t id, const std::string& payload, int process = 0);

  std::uint8_t pointer_size_;
  std::vector<attach::etw::Event> events_;
};

// shop.exe (id 8, thread 12) has three samples under ntdll.dll, one of them in the method Shop.Cart.Sum; tool.exe
// (id 16, thread 20) has one.
TraceBuilder small_trace(std::uint8_t pointer_size = 8);

}  // namespace sampler::test

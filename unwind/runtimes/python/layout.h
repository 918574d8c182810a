#pragma once

#include <cstdint>
#include <optional>

#include "attach/target/process.h"

namespace sampler::unwind::python {

// Where one version of CPython keeps what is read, as offsets in its structures.
struct Layout {
  unsigned minor = 0;
  struct {
    std::uint64_t interpreters = 0;  // the newest, which the address of the main one follows
    std::uint64_t gil = 0;           // the lock itself, in 3.11
  } runtime;
  struct {
    std::uint64_t next = 0;
    std::uint64_t threads = 0;
    std::uint64_t gil = 0;  // a pointer to the lock, from 3.12
    std::uint64_t is_collecting = 0;
  } interpreter;
  struct {
    std::uint64_t next = 0;
    std::uint64_t interpreter = 0;
    std::uint64_t id = 0;
    std::uint64_t pthread = 0;
    std::uint64_t frames = 0;  // before 3.13, a record on the C stack that leads to them
  } thread;
  struct {
    std::uint64_t previous = 0;
    std::uint64_t code = 0;
    std::uint64_t instruction = 0;
    std::uint64_t owner = 0;
  } frame;
  struct {
    std::uint64_t file = 0;
    std::uint64_t name = 0;
    std::uint64_t lines = 0;
    std::uint64_t first_line = 0;
    std::uint64_t instructions = 0;
    std::uint64_t serial = 0;  // from 3.12
  } code;
  std::uint64_t ascii_text = 0;  // where the letters of a string begin
  std::uint64_t other_text = 0;

  // The addresses of `_PyRuntime` and `PyCode_Type`.
  std::uint64_t runtime_address = 0;
  std::uint64_t code_type = 0;
};

// No field that is read lies further into its structure.
constexpr std::size_t thread_size = 256;
constexpr std::size_t frame_size = 80;
constexpr std::size_t code_size = 144;

// None unless it is a version that is known. `version` is `Py_Version`.
std::optional<Layout> find_layout(const attach::Process& process, std::uint64_t version,
                                  std::uint64_t runtime_address, std::uint64_t code_type);

}  // namespace sampler::unwind::python

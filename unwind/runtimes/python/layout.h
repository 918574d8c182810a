#pragma once

#include <cstdint>
#include <optional>

#include "attach/target/process.h"

namespace sampler::unwind::python {

// Where one version of CPython keeps what is read, as offsets in its structures. An offset of 0 is for a field that
// the version does not have, but for the links of lists. Offsets in an object count from `fields_of` that object.
struct Layout {
  unsigned minor = 0;  // of a later version than is known, that whose layout it shares
  struct {
    std::uint64_t interpreters = 0;   // the newest, which the address of the main one follows
    std::uint64_t gil = 0;            // the lock itself, until 3.11
    std::uint64_t is_collecting = 0;  // in 3.8
  } runtime;
  struct {
    std::uint64_t next = 0;
    std::uint64_t threads = 0;
    std::uint64_t gil = 0;  // a pointer to the lock, from 3.12
    std::uint64_t is_collecting = 0;
    std::uint64_t modules = 0;
  } interpreter;
  struct {
    std::uint64_t next = 0;
    std::uint64_t interpreter = 0;
    std::uint64_t id = 0;  // from 3.11
    std::uint64_t pthread = 0;
    std::uint64_t frames = 0;  // in 3.11 and 3.12, a record on the C stack that leads to them
  } thread;
  struct {
    std::uint64_t size = 0;  // no field that is read lies beyond
    std::uint64_t previous = 0;
    std::uint64_t code = 0;
    std::uint64_t instruction = 0;  // before 3.11, its index
    std::uint64_t owner = 0;        // before 3.11, its generator
    std::uint64_t state = 0;        // before 3.11
    std::uint64_t code_copy = 0;    // which of its code's copies it runs
  } frame;
  struct {
    std::uint64_t file = 0;
    std::uint64_t name = 0;
    std::uint64_t lines = 0;
    std::uint64_t first_line = 0;
    std::uint64_t instructions = 0;
    std::uint64_t serial = 0;  // from 3.12
    std::uint64_t copies = 0;  // of its instructions, one for each thread, in free-threaded builds from 3.14
  } code;
  std::uint64_t ascii_text = 0;  // where the letters of a string begin
  std::uint64_t other_text = 0;
  bool is_free_threaded = false;
  std::uint64_t id_in_pthread = 0;  // where the C library has a thread's id

  // The addresses of `_PyRuntime` and `PyCode_Type`.
  std::uint64_t runtime_address = 0;
  std::uint64_t code_type = 0;

  // Each frame is then an object, and is run by a call of the main loop of its own.
  bool has_frame_objects() const { return minor < 11; }

  // A free-threaded build begins each object with two more words.
  std::uint64_t fields_of(std::uint64_t object) const { return object + (is_free_threaded ? 16 : 0); }
};

// No field that is read lies further into its structure.
constexpr std::size_t thread_size = 256;
constexpr std::size_t largest_frame_size = 120;
constexpr std::size_t code_size = 144;

// A CPython in a process.
struct Installation {
  unsigned minor = 0;
  std::uint64_t runtime = 0;  // the addresses of `_PyRuntime`, `PyCode_Type` and `PyFrame_Type`
  std::uint64_t code_type = 0;
  std::uint64_t frame_type = 0;
  std::uint64_t id_in_pthread = 0;
};

// None unless it is a version that is known, or a later one that publishes its offsets as a known one does.
std::optional<Layout> find_layout(const attach::Process& process, const Installation& python);

// Whether the process's own descriptions of its types agree. They do not until it has been relocated.
bool is_confirmed(const attach::Process& process, const Installation& python, const Layout& layout);

}  // namespace sampler::unwind::python

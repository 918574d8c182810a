#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attach/base/clock.h"
#include "attach/base/file_bytes.h"

namespace sampler::symbols {

struct HelperMessage {
  std::string text;
  std::vector<attach::FileBytes> files;  // one that cannot be passed, or has been written over, arrives empty
};

// A helper opens no file by its path. It asks its parent, which knows the target's root and the debug folders.
using FileFinder = std::function<HelperMessage(std::string_view wish)>;
using HelperService = std::function<std::string(std::string_view request)>;

// Something that a helper can run. Define each as a constant outside any function, so that `main` finds it by name.
struct HelperProgram {
  using Start = HelperService (*)(const std::vector<attach::FileBytes>& files, const FileFinder& find);

  HelperProgram(const char* own_name, Start own_start) noexcept : name(own_name), start(own_start) { last = this; }

  static inline const HelperProgram* last = nullptr;
  const HelperProgram* previous = last;
  const char* name;
  Start start;
};

// Call it first in `main`. It never returns in a helper. Without this call, helpers' programs run in this process.
void serve_if_helper(int count, char** arguments);

// This program, started again to answer requests with bounded time and memory. One thread at a time may use
// helpers. A few live at a time: one that has had to give up its process starts again when it is next asked.
class HelperProcess {
 public:
  // If no process can be made, `program` runs in this one.
  HelperProcess(const HelperProgram& program, std::vector<attach::FileBytes> files, FileFinder find,
                attach::Duration patience = std::chrono::seconds(60))
      : program_(program), files_(std::move(files)), find_(std::move(find)), patience_(patience) {}
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() { end(); }

  // Lets it start while this process does something else.
  void warm_up();

  // None if it died, did not answer in time, or has been blocked for 2 s.
  std::optional<std::string> ask(std::string_view request);

  // What all helpers have used so far.
  static attach::Duration cpu_time();

 private:
  // Both are false if no process can be made.
  bool spawn();
  bool begin();
  void take_over_or_end(HelperProcess& other);
  void end();
  std::optional<std::string> ask_once(std::string_view request);

  const HelperProgram& program_;
  std::vector<attach::FileBytes> files_;
  FileFinder find_;
  attach::Duration patience_;
  HelperService in_this_process_;
  int id_ = 0;
  int socket_ = -1;
  bool has_answered_ = false;  // since its process was given the files
  bool is_second_hand_ = false;
  bool needs_new_process_ = false;
};

}  // namespace sampler::symbols

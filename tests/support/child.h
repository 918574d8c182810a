#pragma once

#include <chrono>
#include <csignal>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace sampler::test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

// A new folder that goes away with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  Words names() const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::string& path);
void write_text(const std::string& path, const std::string& contents);
Words split(const std::string& text, char separator);

// Throws if `condition` is still false after a time that only a real fault takes.
void wait_until(const std::string& what, const std::function<bool()>& condition);

struct Result {
  int status = 0;  // as a shell gives it
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  double peak_megabytes = 0;
};

struct ChildOptions {
  std::string folder;  // where it starts; empty means a new one
  int out = -1;        // its stdout; -1 means a file
  int err = -1;
  bool has_own_session = false;
};

// A process of the test's own, which does not outlive it.
class Child {
 public:
  explicit Child(const Words& command, const ChildOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int id() const { return id_; }
  std::string pid() const { return std::to_string(id_); }
  std::string out() const { return read_file(scratch_ / "out"); }
  std::string err() const { return read_file(scratch_ / "err"); }

  void signal(int number) const;
  Result wait();

  // The letter in /proc of each thread, and of the main one first.
  std::string states() const;
  bool is_traced() const;
  // Or a child of it has.
  bool has_thread_named(const std::string& name) const;
  // Whether a thread is in this function of the kernel.
  bool waits_in(const std::string& function) const;
  bool is_in_call(long number) const;
  double cpu_seconds() const;
  // How often its threads have been given a core.
  long timeslices() const;
  Words children() const;

  // Until it has used this much more CPU time.
  void wait_for_work(double seconds) const;

 private:
  Scratch scratch_;
  int id_ = 0;
  bool collected_ = false;
};

// A program from tests/targets, once it has said that it is ready.
class Target : public Child {
 public:
  explicit Target(const Words& command);

  // Asks for its report, and returns that.
  std::string finish();
};

Result run(const Words& command, const ChildOptions& options = {});

// Its stdout. Throws unless it succeeds.
std::string output_of(const Words& command);

}  // namespace sampler::test

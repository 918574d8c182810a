#pragma once

#include <map>

#include "attach/code_history.h"
#include "attach/windows/process/find_process.h"
#include "attach/windows/process/image_list.h"
#include "attach/windows/suspend/sampled_thread.h"

namespace sampler::attach {

// The threads of one process. A sample waits until the images have been read after it as well as before.
class SampledProcess {
 public:
  // `is_new` if it began during the recording.
  SampledProcess(std::shared_ptr<WindowsProcess> process, const SamplingOptions& options, BatchSink& sink,
                 bool is_new);

  const WindowsProcess& process() const { return *process_; }

  void update_threads(const std::vector<ListedThread>& listed, SamplingStats& stats);
  void tick(Time now, SamplingStats& stats);
  // Hands over all up to now.
  void charge_until(Time now, bool is_last);

 private:
  void flush(bool is_last);

  std::shared_ptr<WindowsProcess> process_;
  const SamplingOptions& options_;
  BatchSink& sink_;
  bool threads_are_new_;
  std::map<ThreadId, SampledThread> threads_;
  ImageList images_;
  CodeHistory history_;
  std::shared_ptr<const MemoryMap> code_;
  std::vector<RawSample> samples_;
  Time next_flush_;
};

}  // namespace sampler::attach

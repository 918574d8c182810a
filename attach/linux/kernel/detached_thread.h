#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>

namespace sampler::attach {

// For work that may get stuck in the kernel. The thread takes no signal that is meant for the others.
inline void start_detached_thread(const char* name, std::function<void()> work) {
  sigset_t blocked;
  sigset_t before;
  ::sigfillset(&blocked);
  for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT}) ::sigdelset(&blocked, fault);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &before);
  std::thread([name, work = std::move(work)] {
    ::pthread_setname_np(::pthread_self(), name);
    work();
  }).detach();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace sampler::attach

#include "output/query/wait_hints.h"

#include "output/query/pattern.h"

namespace sampler::output {
namespace {

// Python's functions have no scope, so they are matched as "folder/file.py:function".
std::string key_of(const Function& function) {
  if (!function.file.ends_with(".py")) return function.name;
  return function.file + ":" + function.name.substr(function.name.rfind('.') + 1);
}

WaitKind kind_told_by(const std::string& key) {
  static const std::array<std::pair<WaitKind, Pattern>, 8> kinds = {{
      {WaitKind::lock,
       Pattern(R"(pthread_(mutex|rwlock)_|^_*lll_lock_wait|(Mutex|RwLock)::\w*(lock|read|write)_contended)"
               R"(|ObjectMonitor::([eE]nter|[rR]e[eE]?nter)|ObjectSynchronizer::enter|Runtime\w*::monitor_?enter)"
               R"(|^java\.util\.concurrent\.locks\.(Reentrant\w*Lock[$\w]*\.(lock|tryLock)|StampedLock\.acquire))"
               R"(|^System\.Threading\.(Monitor|Lock|ReaderWriterLockSlim)[.:]\w*Enter|mono_monitor_\w*enter)"
               R"(|^(Thread::Mutex|Monitor)#(lock|enter|synchronize)$)"
               R"(|^(ProcSleep|XactLockTableWait|LockAcquire\w*|LWLockAcquire|LockBufferForCleanup)$)")},
      {WaitKind::gil, Pattern("^take_gil|^rb_threadptr_execute_interrupts$")},
      {WaitKind::result,
       Pattern(
           R"(^std::(__atomic_futex_unsigned|(__future_base|(__basic_|shared_)?future<).*::(get|wait\w*)$))"
           R"(|^java\.util\.concurrent\.(\w*Future\w*|ForkJoinTask)\.(get|join|invoke\w*|awaitDone)$)"
           R"(|^java\.util\.concurrent\.\w+\.invoke(All|Any)$)"
           R"(|^System\.(Threading\.Tasks\.Task|Runtime\.CompilerServices\.\w*TaskAwaiter)\b.*[.:]\w*(Wait|Result))"
           R"(|/concurrent/futures/_base\.py:(result|exception|wait|as_completed)$)"
           R"(|/multiprocessing/pool\.py:(get|next)$|/subprocess\.py:(communicate|run)$)")},
      {WaitKind::peer, Pattern(R"(SocketAsyncContext\.PerformSyncOperation|^PQ(exec|getResult)|^curl_easy_perform$)"
                               R"(|^(IO#(read|readpartial|readlines?|gets|each_line|write)|Kernel#`)$)")},
      {WaitKind::work,
       Pattern(
           R"(ThreadPoolExecutor\.getTask$|^java\.util\.concurrent\.ForkJoinPool\.awaitWork$)"
           R"(|^java\.util\.concurrent\.[$\w]*(Queue|Deque)\.(take|poll)\w*$|^java\.lang\.ref\.ReferenceQueue\.remove)"
           R"(|^System\.Collections\.Concurrent\.BlockingCollection\b.*Take|LowLevelLifoSemaphore\.Wait)"
           R"(|Microsoft\.Extensions\.Hosting\.\w+\.Run$|WebApplication\.Run$)"
           R"(|/python[\d.t]*/(queue|multiprocessing/queues)\.py:get$|/concurrent/futures/thread\.py:_worker$)"
           R"(|^Thread::(Sized)?Queue#(pop|shift|deq)$)"
           R"(|^runtime\.(stopm|gcstopm|mPark|sysmon|notet?sleepg?)$|^gomp_\w*barrier_wait)")},
      {WaitKind::timer,
       Pattern(
           R"(^_*(GI_+|libc_)?(clock_)?nanosleep\b|^java\.lang\.Thread\.sleep|^System\.Threading\.Thread[.:]Sleep)"
           R"(|^Kernel#sleep$)")},
      {WaitKind::child,
       Pattern(R"(pthread_\w*join|^java\.lang\.Thread\.join|^System\.Threading\.Thread[.:]Join|DestroyJavaVM)"
               R"(|/threading\.py:(join|_shutdown)$|^Thread#(join|value)$)")},
      {WaitKind::condition,
       Pattern(
           R"(pthread_cond_\w*wait|sem_(timed|clock)?wait|^cnd_\w*wait|condition_variable\w*::|Condvar::wait)"
           R"(|thread::(\w*::)?park|Parker::park|ObjectMonitor::wait|^java\.lang\.Object\.wait|LockSupport\.park)"
           R"(|^System\.Threading\.\w+[.:]\w*Wait|/(threading|queue|(concurrent|multiprocessing)/.*)\.py:)"
           R"(|^(Thread::ConditionVariable#wait|Thread::Mutex#sleep|Monitor#wait_for_cond)$)")},
  }};
  for (const auto& [kind, pattern] : kinds) {
    if (pattern.matches(key)) return kind;
  }
  return WaitKind::none;
}

}  // namespace

WaitHint hint_in(const Function& function) {
  static const Pattern pool_jobs(
      R"(^java\.util\.concurrent\.(FutureTask\.run|ForkJoinTask\.doExec$)|ThreadPoolExecutor\.runWorker$)"
      R"(|QueuedThreadPool\.runJob$|^System\.Threading\.ThreadPoolWorkQueue[.:]Dispatch)"
      R"(|/concurrent/futures/thread\.py:run$|/gunicorn/workers/\w+\.py:handle_request$)"
      R"(|/socketserver\.py:finish_request$|/waitress/task\.py:service$|/anyio/_backends/_asyncio\.py:run$)");
  static const Pattern loop_jobs(
      R"(/asyncio/events\.py:_run$|^node::(InternalMakeCallback|MakeCallback|Environment::RunTimers)$)"
      R"(|^io\.netty\..*\.(runAllTasks|processSelectedKeys?|processReady)$)"
      R"(|^(readQueryFromClient|ngx_http_core_run_phases|ngx_http_finalize_request)$)");
  static const Pattern workers(
      R"((ThreadPoolExecutor|ForkJoinPool)\.runWorker$|PortableThreadPool.WorkerThread\.WorkerThreadStart)"
      R"(|^System\.Threading\.ThreadPoolWorkQueue[.:]Dispatch|/concurrent/futures/thread\.py:_worker$)"
      R"(|/anyio/_backends/_asyncio\.py:run$|/waitress/task\.py:handler_thread$|QueuedThreadPool\$Runner\.run$)");
  static const Pattern runtimes(
      R"(^(PyThread_acquire_lock|_PyParkingLot|libcoreclr|\[runtime(: \w+)?\]|mono_|Unsafe_Park|JVM_MonitorWait))");
  const std::string key = key_of(function);
  const Job job = loop_jobs.matches(key) ? Job::of_event_loop : pool_jobs.matches(key) ? Job::of_pool : Job::none;
  const bool is_monos_worker = function.kind == code::runtime && key == "worker_thread";
  return {kind_told_by(key), job, is_monos_worker || workers.matches(key), runtimes.matches(key)};
}

}  // namespace sampler::output

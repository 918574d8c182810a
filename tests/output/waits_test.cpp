#include "output/formats/folded.h"
#include "output/query/selection.h"
#include "output/reports/report_writer.h"
#include "tests/support/catch.h"

namespace sampler::output {
namespace {

TEST_CASE("waits for new work are idle but those for locks and disks and peers are not") {
  const std::string busy =
      "a;[disk wait in fsync: /log] 1\nb;[sleeping in recvfrom: tcp 1.2.3.4:5 -> 6.7.8.9:10] 1\n"
      "c;pthread_mutex_lock;[sleeping in futex] 1\nd;epoll_wait 1\n"
      "e;pthread_cond_wait;__pthread_mutex_cond_lock;[sleeping in futex] 1\nf;[sleeping in read: pipe] 1\n";
  Profile profile =
      read_folded(busy +
                  "[sleeping in epoll_wait] 1\n[sleeping in accept4: tcp 0.0.0.0:80] 1\n[sleeping in wait4] 1\n"
                  "pthread_cond_timedwait;[sleeping in futex] 1\n[sleeping in read: /dev/pts/1] 1\n"
                  "__poll;[sleeping in restart_syscall] 1\n");
  CHECK(select(profile, {.no_idle = true}) == 0.5);
  CHECK(write_folded(profile, {}) == busy);
}

TEST_CASE("a wait is idle or not by the frames of its runtime") {
  const std::string park =
      ";java.util.concurrent.locks.LockSupport.park;Unsafe_Park;pthread_cond_wait;[sleeping in futex]";
  const std::string take = ";java.util.concurrent.LinkedBlockingQueue.take" + park;
  const std::string worker = "java.util.concurrent.ThreadPoolExecutor.runWorker";
  const auto is_idle = [](const std::string& stack) {
    Profile profile = read_folded(stack + " 1\n");
    return select(profile, {.no_idle = true}) == 0;
  };
  CHECK(is_idle(worker + ";java.util.concurrent.ThreadPoolExecutor.getTask" + take));
  CHECK(is_idle("Shop.consume" + take));
  CHECK(is_idle("main;[sleeping in poll: tcp 0.0.0.0:80]"));
  CHECK(is_idle("main;pthread_join;[sleeping in futex]"));
  CHECK(is_idle("std::__future_base::_Task_setter<int>::operator();serve;[sleeping in epoll_wait]"));
  CHECK(is_idle("main;[sleeping in poll: unix /run/shop.sock]"));
  CHECK_FALSE(is_idle("main;[sleeping in poll: unix /run/shop.sock -> client]"));
  CHECK_FALSE(is_idle("aeMain;readQueryFromClient;debugCommand;nanosleep;[sleeping in clock_nanosleep]"));
  CHECK_FALSE(is_idle("main;[sleeping in io_uring_enter]"));
  // In the middle of a job, a queue is more likely to be a pool of connections.
  CHECK_FALSE(is_idle(worker + ";Shop.borrow" + take));
  CHECK_FALSE(is_idle(worker + ";Shop.retry;java.lang.Thread.sleep;[sleeping in futex]"));
  CHECK_FALSE(is_idle("Shop.pay;java.util.concurrent.locks.ReentrantLock.lock" + park));
  CHECK_FALSE(is_idle("Shop.ask;java.util.concurrent.FutureTask.get" + park));
  CHECK_FALSE(is_idle("Shop.produce;java.util.concurrent.ArrayBlockingQueue.put" + park));
  CHECK_FALSE(is_idle("transfer;PyThread_acquire_lock_timed;sem_wait;[sleeping in futex]"));
  CHECK_FALSE(is_idle("main;std::__future_base::_State_baseV2::wait;pthread_cond_wait;[sleeping in futex]"));
  CHECK_FALSE(is_idle("heap_update;ProcSleep;WaitLatch;[sleeping in epoll_wait]"));
  CHECK_FALSE(is_idle("main;[sleeping in poll: tcp 10.0.0.2:41830 -> 10.0.0.9:5432]"));
  CHECK_FALSE(is_idle("main;[stopped in epoll_wait]"));
}

TEST_CASE("waits are rows by the program's own function, with the idle ones last") {
  const Profile profile = read_folded(
      "main;serve;[sleeping in epoll_wait] 50\n"
      "main;ask;[sleeping in poll: tcp 10.0.0.2:41830 -> 10.0.0.9:5432] 10\n"
      "main;ask;[sleeping in poll: tcp 10.0.0.2:41831 -> 10.0.0.9:5432] 10\n"
      "main;read_body;[sleeping in read: tcp 10.0.0.2:80 -> 10.0.0.7:5001] 2\n"
      "main;read_body;[sleeping in read: tcp 10.0.0.2:80 -> 10.0.0.8:5002] 2\n"
      "main;pay;pthread_mutex_lock;[sleeping in futex] 6\nmain;parse 20\n");
  CHECK(write_report(profile, 1, {.view = View::waits}, {}) ==
        "100 samples\n\n"
        "  share  samples  function: what it waits on\n"
        "  20.0%       20  ask: tcp * -> 10.0.0.9:5432, in poll\n"
        "   6.0%        6  pay: lock, in pthread_mutex_lock\n"
        "   4.0%        4  read_body: tcp 10.0.0.2:80 -> *, in read\n"
        "  50.0%       50  serve: events, in epoll_wait [idle]\n");
}

}  // namespace
}  // namespace sampler::output

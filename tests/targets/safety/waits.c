// Four threads, each in a timed call that a stop would end with EINTR. The argument is the timeout in milliseconds.
// After SIGUSR2 each finishes the wait that it is in.
#include <errno.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>

#include "../target.h"

static int timeout_ms;
static struct timespec timeout;
static int semaphore;

KEEP int in_epoll_wait(int fd) {
  struct epoll_event event;
  return epoll_wait(fd, &event, 1, timeout_ms);
}

KEEP int in_sigtimedwait(int fd) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGWINCH);
  return fd + sigtimedwait(&signals, NULL, &timeout);
}

KEEP int in_semtimedop(int fd) {
  struct sembuf take = {0, -1, 0};
  return fd + semtimedop(semaphore, &take, 1, &timeout);
}

KEEP int in_recv(int fd) {
  char byte;
  return (int)recv(fd, &byte, 1, 0);
}

struct Waiter {
  const char* name;
  int (*wait)(int fd);
  int fd;
  int waits;
  int interrupted;
  int64_t shortest;
  int64_t longest;
  pthread_t thread;
};

KEEP void* keep_waiting(void* argument) {
  struct Waiter* waiter = argument;
  do {
    SPIN(20000);
    const int64_t start = now();
    errno = 0;
    waiter->wait(waiter->fd);
    waiter->interrupted += errno == EINTR;
    const int64_t taken = now() - start;
    if (waiter->waits++ == 0 || taken < waiter->shortest) waiter->shortest = taken;
    if (taken > waiter->longest) waiter->longest = taken;
  } while (!finishing);
  return NULL;
}

int main(int count, char** arguments) {
  timeout_ms = count > 1 ? number_in(arguments[1]) : 1;
  timeout = (struct timespec){timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
  semaphore = semget(IPC_PRIVATE, 1, 0600);
  int pair[2];
  const struct timeval limit = {timeout.tv_sec, timeout.tv_nsec / 1000};
  if (semaphore < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0) return 1;
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);

  struct Waiter waiters[] = {{"epoll_wait", in_epoll_wait, epoll_create1(0)},
                             {"sigtimedwait", in_sigtimedwait},
                             {"semtimedop", in_semtimedop},
                             {"recv", in_recv, pair[0]}};
  for (int index = 0; index < 4; ++index)
    waiters[index].thread = start_thread(waiters[index].name, keep_waiting, &waiters[index]);
  ready();
  for (int index = 0; index < 4; ++index) {
    const struct Waiter* waiter = &waiters[index];
    pthread_join(waiter->thread, NULL);
    printf("%c\"%s\": {\"waits\": %d, \"interrupted\": %d, \"shortest_ms\": %f, \"longest_ms\": %f}",
           index == 0 ? '{' : ',', waiter->name, waiter->waits, waiter->interrupted, (double)waiter->shortest / 1e6,
           (double)waiter->longest / 1e6);
  }
  puts("}");
  semctl(semaphore, 0, IPC_RMID);
  return 0;
}

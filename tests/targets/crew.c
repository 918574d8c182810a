// Named threads. "spinners" has two that spin; "waiters" has three that wait for work and two that are held up.
#include <sys/epoll.h>
#include <sys/socket.h>

#include "target.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

KEEP void* spin_left(void* unused) {
  while (!finishing) SPIN(100000);
  return unused;
}

KEEP void* spin_right(void* unused) {
  while (!finishing) SPIN(200000);
  return unused;
}

KEEP void* await_events(void* unused) {
  struct epoll_event event;
  epoll_wait(epoll_create1(0), &event, 1, -1);
  return unused;
}

KEEP void* await_job(void* unused) {
  static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&guard);
  while (!finishing) pthread_cond_wait(&has_job, &guard);
  return unused;
}

KEEP void* await_lock(void* unused) {
  pthread_mutex_lock(&held);
  return unused;
}

KEEP void* await_peer(void* unused) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) recv(ends[0], ends, 1, 0);
  return unused;
}

int main(int count, char** arguments) {
  if (count > 1 && is(arguments[1], "spinners")) {
    start_thread("left", spin_left, NULL);
    start_thread("\x1b[2Jcaf\xc3\xa9 12", spin_right, NULL);
  } else {
    pthread_mutex_lock(&held);
    start_thread("events", await_events, NULL);
    start_thread("pool", await_job, NULL);
    start_thread("on-lock", await_lock, NULL);
    start_thread("on-peer", await_peer, NULL);
  }
  ready();
  while (!finishing) pause();
  return 0;
}

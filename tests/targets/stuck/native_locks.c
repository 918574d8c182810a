// With "stuck", threads that wait for each other's locks and for peers. With "busy", locks that change hands all
// the time: each thread takes two in either order, and backs off rather than deadlock.
#include <arpa/inet.h>
#include <poll.h>
#include <sys/select.h>

#include "../target.h"

static pthread_mutex_t mutexes[3] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                     PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t being_read = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold_one;
static struct sockaddr_in server = {.sin_family = AF_INET};

KEEP void* write_then_lock(void* unused) {
  pthread_rwlock_wrlock(&written);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&mutexes[0]);
  return unused;
}

KEEP void* lock_then_read(void* unused) {
  pthread_mutex_lock(&mutexes[0]);
  pthread_barrier_wait(&both_hold_one);
  pthread_rwlock_rdlock(&written);
  return unused;
}

KEEP void* write_to(void* lock) {
  pthread_rwlock_wrlock(lock);
  return NULL;
}

// Readers get in until a writer waits.
KEEP void* read_behind_writer(void* lock) {
  while (pthread_rwlock_tryrdlock(lock) == 0) pthread_rwlock_unlock(lock);
  pthread_rwlock_rdlock(lock);
  return NULL;
}

KEEP void* wait_for_work(void* unused) {
  pthread_mutex_lock(&mutexes[1]);
  for (;;) pthread_cond_wait(&never, &mutexes[1]);
  return unused;
}

static int connect_to_server(void) {
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(connection, (struct sockaddr*)&server, sizeof server) != 0) abort();
  return connection;
}

KEEP void* ask_with_poll(void* unused) {
  int wake_up[2];
  if (pipe(wake_up) != 0) abort();
  struct pollfd both[2] = {{wake_up[0], POLLIN, 0}, {connect_to_server(), POLLIN, 0}};
  poll(both, 2, 3600000);
  return unused;
}

KEEP void* ask_with_select(void* unused) {
  const int connection = connect_to_server();
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(connection, &readable);
  select(connection + 1, &readable, NULL, NULL, NULL);
  return unused;
}

KEEP void* serve_two(void* unused) {
  struct pollfd both[2] = {{connect_to_server(), POLLIN, 0}, {connect_to_server(), POLLIN, 0}};
  poll(both, 2, -1);
  return unused;
}

static void get_stuck(void) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  socklen_t size = sizeof server;
  server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (bind(listener, (struct sockaddr*)&server, size) != 0 || listen(listener, 16) != 0) abort();
  getsockname(listener, (struct sockaddr*)&server, &size);
  for (int left = 3; left > 0; --left) start_thread("poll", ask_with_poll, NULL);
  start_thread("select", ask_with_select, NULL);
  start_thread("loop", serve_two, NULL);

  pthread_barrier_init(&both_hold_one, NULL, 2);
  start_thread("writer", write_then_lock, NULL);
  start_thread("reader", lock_then_read, NULL);
  while (pthread_mutex_trylock(&mutexes[0]) == 0) pthread_mutex_unlock(&mutexes[0]);
  start_thread("late-reader", read_behind_writer, &written);
  pthread_rwlock_rdlock(&being_read);
  for (int left = 4; left > 0; --left) start_thread("held-out", write_to, &being_read);
  pthread_rwlock_rdlock(&fair);
  start_thread("fair-writer", write_to, &fair);
  start_thread("fair-reader", read_behind_writer, &fair);
  start_thread("worker", wait_for_work, NULL);
  ready();
  printf("%d\n", ntohs(server.sin_port));
  fflush(stdout);
}

// The third mutex lets only one thread at a time wait while it holds another.
KEEP void* trade(void* first) {
  pthread_mutex_t* second = first == &mutexes[0] ? &mutexes[1] : &mutexes[0];
  for (;;) {
    pthread_rwlock_wrlock(&written);
    SPIN(2000);
    pthread_rwlock_unlock(&written);
    pthread_mutex_lock(first);
    if (pthread_mutex_trylock(&mutexes[2]) == 0) {
      pthread_mutex_lock(second);
      usleep(50);
      pthread_mutex_unlock(second);
      pthread_mutex_unlock(first);
      pthread_mutex_unlock(&mutexes[2]);
    } else {
      usleep(50);
      pthread_mutex_unlock(first);
    }
  }
}

int main(int count, char** arguments) {
  if (count == 2 && is(arguments[1], "busy")) {
    for (int index = 0; index < 6; ++index) start_thread("trader", trade, &mutexes[index % 2]);
    ready();
  } else {
    get_stuck();
  }
  for (;;) pause();
}

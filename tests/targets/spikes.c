// A steady loop with one piece of trouble, which each SIGUSR1 sets off. It then prints when that began and ended,
// in seconds since 1970. Usage: spikes burst|change|loop|lock|fsync [FILE]
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#include "target.h"

static atomic_int is_asked;
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;

static void note_request(int number) { is_asked = number; }
static bool takes_request(void) { return atomic_exchange(&is_asked, 0) != 0; }

static void tell(int64_t start) {
  const int64_t date = nanoseconds(CLOCK_REALTIME);
  printf("%.6f %.6f\n", (double)(date - (now() - start)) / 1e9, (double)date / 1e9);
  fflush(stdout);
}

KEEP void encode(int64_t length) {
  for (const int64_t end = now() + length; now() < end;) SPIN(5000);
}

KEEP void handle(void) { encode(200000); }

KEEP void rebuild_index(void) {
  const int64_t start = now();
  encode(400000000);
  tell(start);
}

KEEP void update_account(void) {
  const int64_t start = now();
  if (pthread_mutex_trylock(&accounts) != 0) {
    pthread_mutex_lock(&accounts);
    tell(start);
  }
  pthread_mutex_unlock(&accounts);
}

KEEP void* audit(void* unused) {
  for (; !finishing; usleep(20000)) {
    if (!takes_request()) continue;
    pthread_mutex_lock(&accounts);
    for (int step = 0; step < 20; ++step) usleep(20000);
    pthread_mutex_unlock(&accounts);
  }
  return unused;
}

KEEP void append(int journal, int pages) {
  static char page[1 << 16];
  for (int index = 0; index < pages; ++index) {
    if (pwrite(journal, page, sizeof page, (off_t)index * (off_t)sizeof page) < 0) abort();
  }
}

KEEP void commit(int journal, bool is_slow) {
  const int64_t start = now();
  fsync(journal);
  if (is_slow) tell(start);
}

int main(int count, char** arguments) {
  const char* mode = arguments[1];
  const int journal = count > 2 ? open(arguments[2], O_CREAT | O_WRONLY, 0600) : -1;
  const int events = epoll_create1(0);
  signal(SIGUSR1, note_request);
  if (is(mode, "lock")) start_thread("auditor", audit, NULL);
  for (ready(); !finishing;) {
    handle();
    if (is(mode, "lock")) {
      update_account();
    } else if (is(mode, "fsync")) {
      const bool is_slow = takes_request();
      append(journal, is_slow ? 6000 : 1);
      commit(journal, is_slow);
    } else if (takes_request()) {
      rebuild_index();
    }
    struct epoll_event event;
    if (is(mode, "loop")) epoll_wait(events, &event, 1, 2);
    if (!is(mode, "loop") && !is(mode, "change")) usleep(1000);
  }
}

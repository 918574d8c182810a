// For python_threads.py, which calls `take_mutex` without the GIL and then `want_mutex` with it.
#include <semaphore.h>

#include "../target.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t mutex_taken;
static sem_t gil_taken;

__attribute__((constructor)) static void set_up(void) {
  sem_init(&mutex_taken, 0, 0);
  sem_init(&gil_taken, 0, 0);
}

void take_mutex(void) {
  pthread_mutex_lock(&mutex);
  sem_post(&mutex_taken);
  while (sem_wait(&gil_taken) != 0) continue;
}

void wait_until_taken(void) {
  while (sem_wait(&mutex_taken) != 0) continue;
}

KEEP void want_mutex(void) {
  ready();
  sem_post(&gil_taken);
  pthread_mutex_lock(&mutex);
}

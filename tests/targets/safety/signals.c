// Takes signals as fast as it can, and reports any that was lost, out of order or changed.
#include <errno.h>
#include <sys/mman.h>

#include "../target.h"

static volatile sig_atomic_t received;
static volatile sig_atomic_t wrong;
static char* page;

static void on_queued(int number, siginfo_t* info, void* context) {
  (void)context;
  if (number != SIGRTMIN || info->si_code != SI_QUEUE || info->si_pid != getpid() ||
      info->si_value.sival_int != received)
    ++wrong;
  ++received;
}

static void on_fault(int number, siginfo_t* info, void* context) {
  (void)context;
  if (number != SIGSEGV || info->si_code != SEGV_ACCERR || info->si_addr != page + received % 4096) ++wrong;
  ++received;
  mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

KEEP void* receiver(void* unused) {
  for (;;) SPIN(1000);
  return unused;
}

static int send_queued(void) {
  const pthread_t thread = start_thread("receiver", receiver, NULL);
  ready();
  int sent = 0;
  while (!finishing) {
    if (sent - received < 200 && pthread_sigqueue(thread, SIGRTMIN, (union sigval){.sival_int = sent}) == 0) ++sent;
    SPIN(2000);
  }
  for (const int64_t end = now() + 5000000000; received < sent && now() < end;) usleep(1000);
  return sent;
}

static int cause_faults(void) {
  page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ready();
  int sent = 0;
  for (; !finishing; ++sent) {
    mprotect(page, 4096, PROT_NONE);
    *(volatile char*)(page + sent % 4096) = 1;
  }
  return sent;
}

int main(int count, char** arguments) {
  const int faults = count > 1 && is(arguments[1], "faults");
  const struct sigaction action = {.sa_sigaction = faults ? on_fault : on_queued, .sa_flags = SA_SIGINFO};
  sigaction(faults ? SIGSEGV : SIGRTMIN, &action, NULL);
  const int sent = faults ? cause_faults() : send_queued();
  printf("{\"sent\": %d, \"received\": %d, \"wrong\": %d}\n", sent, received, wrong);
  return 0;
}

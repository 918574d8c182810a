// A parent and a child that each wait for the other's file lock, and a second child blocked on a socket and a FIFO.
// The argument is a folder for the files.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "target.h"

KEEP void* read_from(void* fd) {
  char byte;
  return read((int)(intptr_t)fd, &byte, 1) == 1 ? fd : NULL;
}

KEEP void wait_for_input(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(server, (void*)&address, size) != 0 || listen(server, 1) != 0 ||
      getsockname(server, (void*)&address, &size) != 0 || connect(client, (void*)&address, size) != 0 ||
      mkfifo("queue", 0600) != 0) {
    abort();
  }
  start_thread("client", read_from, (void*)(intptr_t)client);
  read_from((void*)(intptr_t)open("queue", O_RDWR));
}

KEEP void lock_both(const char* first, const char* second) {
  flock(open(first, O_CREAT | O_RDWR, 0600), LOCK_EX);
  const int other = open(second, O_CREAT | O_RDWR, 0600);
  while (flock(other, LOCK_EX | LOCK_NB) == 0) {
    flock(other, LOCK_UN);
    usleep(1000);
  }
  flock(other, LOCK_EX);
}

static bool is_new_child(void) { return fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0; }

int main(int count, char** arguments) {
  if (count < 2 || chdir(arguments[1]) != 0) return 2;
  ready();
  if (is_new_child()) wait_for_input();
  is_new_child() ? lock_both("b.lock", "a.lock") : lock_both("a.lock", "b.lock");
  return 1;
}

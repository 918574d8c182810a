// partial_calls CALL [THREADS]: repeats one system call, and counts the results that are not what it always gets
// when it is left alone.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <termios.h>

#include "../target.h"

enum { large = 4 << 20, small = 64, batch = 16 };

static const char* call;
static char data[large];
static atomic_int cut;

KEEP void* drain(void* fd) {
  static char room[1 << 16];
  while (read((int)(intptr_t)fd, room, sizeof room) > 0) continue;
  return NULL;
}

KEEP void* drip(void* fd) {
  while (write((int)(intptr_t)fd, "12345678", 8) > 0) usleep(20);
  return NULL;
}

static void open_terminal(int ends[2]) {
  ends[1] = posix_openpt(O_RDWR | O_NOCTTY);
  if (unlockpt(ends[1]) != 0) abort();
  ends[0] = open(ptsname(ends[1]), O_RDWR | O_NOCTTY);
  struct termios settings;
  tcgetattr(ends[0], &settings);
  cfmakeraw(&settings);
  settings.c_cc[VMIN] = small;
  tcsetattr(ends[0], TCSANOW, &settings);
}

// Starts the thread at the other end.
static int open_channel(void) {
  if (is(call, "readv")) return open("/dev/urandom", O_RDONLY);
  if (is(call, "preadv")) return open("/dev/full", O_RDONLY);
  int ends[2];
  if (strstr(call, "terminal")) {
    open_terminal(ends);
  } else if (socketpair(AF_UNIX, is(call, "recvmmsg") ? SOCK_DGRAM : SOCK_STREAM, 0, ends) != 0) {
    abort();
  }
  if (is(call, "low-water")) setsockopt(ends[0], SOL_SOCKET, SO_RCVLOWAT, &(int){small}, sizeof(int));
  const bool sends = strstr(call, "send") || strstr(call, "write");
  start_thread("peer", sends ? drain : drip, (void*)(intptr_t)ends[1]);
  return ends[0];
}

KEEP bool is_whole(int fd, int file) {
  struct iovec part = {data, is(call, "sendmmsg") ? large : 1 << 16};
  struct mmsghdr messages[batch];
  for (int index = 0; index < batch; ++index)
    messages[index] = (struct mmsghdr){{.msg_iov = &part, .msg_iovlen = 1}};
  if (is(call, "sendmmsg")) return sendmmsg(fd, messages, 1, 0) == 1 && messages[0].msg_len == large;
  if (is(call, "recvmmsg")) return recvmmsg(fd, messages, batch, 0, NULL) == batch || errno == 512;
  if (is(call, "sendfile")) return sendfile(fd, file, &(off_t){0}, large) == large;
  if (is(call, "readv")) return readv(fd, &part, 1) == 1 << 16;
  if (is(call, "preadv")) return preadv(fd, &part, 1, 0) == 1 << 16;
  if (strstr(call, "write")) return write(fd, data, large) == large;
  // It takes what there is, as most servers do.
  if (is(call, "plain-read")) return read(fd, data, large) > 0;
  return read(fd, data, small) == small;
}

KEEP void* repeat(void* unused) {
  const int fd = open_channel();
  const int file = memfd_create("source", 0);
  if (ftruncate(file, large) != 0) abort();
  for (;;) {
    // Such a failure of recvmmsg belongs to the short call before it.
    errno = 0;
    if (!is_whole(fd, file)) ++cut;
  }
  return unused;
}

int main(int count, char** arguments) {
  if (count < 2) return 2;
  call = arguments[1];
  for (int left = count > 2 ? number_in(arguments[2]) : 1; left > 0; --left) start_thread("caller", repeat, NULL);
  ready();
  while (!finishing) poll(NULL, 0, 100);
  printf("{\"cut\": %d}\n", cut);
  fflush(stdout);
  _exit(0);
}

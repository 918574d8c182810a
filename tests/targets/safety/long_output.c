// long_output write|writev [pipe|socket|terminal [slow]]: writes to stderr far more than that holds, again and
// again. A child reads it and checks each byte. The program counts the calls that came back short, and goes on from
// their counts. A slow child pauses halfway through each round, and the program then ends after the first that had
// a short call.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>

#include "../target.h"

enum { size = 1 << 20 };

static unsigned char data[size];

KEEP int check(int fd, bool is_slow) {
  static unsigned char room[1 << 16];
  size_t at = 0;
  for (ssize_t got = 0; (got = read(fd, room, size - at < sizeof room ? size - at : sizeof room)) > 0;) {
    if (memcmp(room, data + at, (size_t)got) != 0) return 1;
    if (is_slow && at < size / 2 && at + (size_t)got >= size / 2) usleep(400000);
    at = (at + (size_t)got) % size;
  }
  return at != 0;
}

KEEP size_t write_from(size_t start, bool is_vector) {
  if (!is_vector) return (size_t)write(STDERR_FILENO, data + start, size - start);
  const size_t third = (size - start) / 3;
  const struct iovec parts[] = {{data + start, third},
                                {NULL, 0},
                                {data + start + third, third},
                                {data + start + 2 * third, size - start - 2 * third}};
  return (size_t)writev(STDERR_FILENO, parts, 4);
}

static int open_ends(const char* kind, int ends[2]) {
  if (is(kind, "pipe")) return pipe(ends);
  if (is(kind, "socket")) return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
  if (unlockpt(ends[0]) != 0) return -1;
  ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
  struct termios settings;
  tcgetattr(ends[1], &settings);
  cfmakeraw(&settings);
  return tcsetattr(ends[1], TCSANOW, &settings);
}

int main(int count, char** arguments) {
  int ends[2];
  if (count < 2 || open_ends(count > 2 ? arguments[2] : "pipe", ends) != 0) return 2;
  const bool is_slow = count > 3;
  for (size_t index = 0; index < size; ++index) data[index] = (unsigned char)(index % 251 + index / 4093);
  if (fork() == 0) {
    close(ends[1]);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    return check(ends[0], is_slow);
  }
  dup2(ends[1], STDERR_FILENO);
  close(ends[0]);
  close(ends[1]);
  ready();
  int cut = 0;
  int cut_early = 0;
  while (!finishing && !(is_slow && cut > 0)) {
    for (size_t at = 0; (at += write_from(at, is(arguments[1], "writev"))) < size;) {
      cut += !finishing;
      cut_early += !finishing && at < size / 2;
    }
  }
  close(STDERR_FILENO);
  int status = 0;
  wait(&status);
  printf("{\"cut\": %d, \"cut_early\": %d, \"damaged\": %d}\n", cut, cut_early, status);
  return 0;
}

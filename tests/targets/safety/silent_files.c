// silent_files FOLDER: mounts a file system there, maps its one file and spins. On SIGUSR1 that file system stops
// answering, and the file is made executable.
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "../target.h"

enum { file_node = 2, file_size = 1 << 20 };

static volatile sig_atomic_t is_told;

static void note_told(int number) { is_told = number; }

static void answer(int device, const struct fuse_in_header* request, int error, void* body, size_t size) {
  struct fuse_out_header header = {(uint32_t)(sizeof header + size), -error, request->unique};
  writev(device, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2);
}

static void serve(int device) {
  static uint64_t room[1 << 17];
  const struct fuse_in_header* request = (void*)room;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (read(device, room, sizeof room) > 0) {
    const struct fuse_attr file = {.ino = file_node, .size = file_size, .mode = S_IFREG | 0755, .nlink = 1};
    struct fuse_init_out terms = {.major = FUSE_KERNEL_VERSION, .minor = 31, .max_write = 4096};
    struct fuse_entry_out entry = {.nodeid = file_node, .attr = file};
    struct fuse_open_out opened = {0};
    switch (request->opcode) {
      case FUSE_INIT: answer(device, request, 0, &terms, sizeof terms); break;
      case FUSE_LOOKUP: answer(device, request, 0, &entry, sizeof entry); break;
      case FUSE_OPEN: answer(device, request, 0, &opened, sizeof opened); break;
      default: answer(device, request, ENOSYS, NULL, 0);
    }
  }
  _exit(0);
}

KEEP void work(void) { SPIN(100000); }

int main(int count, char** arguments) {
  const int device = open("/dev/fuse", O_RDWR);
  char options[128];
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
  if (count != 2 || unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
      mount("silent", arguments[1], "fuse", 0, options) != 0) {
    return 2;
  }
  // Only the server has the device, so that its end frees whatever waits for it.
  const pid_t server = fork();
  if (server == 0) serve(device);
  close(device);
  const int file = openat(open(arguments[1], O_PATH), "plugin.so", O_RDONLY);
  void* mapped = mmap(NULL, file_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapped == MAP_FAILED || close(file) != 0) return 3;

  signal(SIGUSR1, note_told);
  ready();
  while (!is_told) work();
  kill(server, SIGSTOP);
  waitpid(server, NULL, WUNTRACED);
  mprotect(mapped, file_size, PROT_READ | PROT_EXEC);
  for (;;) work();
}

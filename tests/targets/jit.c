// Runs generated code, and tells of it as a JIT does: jit [churn] MODE.
//   still    one function, of which it tells nothing; its address is on the second line
//   pieces   the same, in a deleted memfd that is mapped twice and in thousands of pieces
//   reuse    f, which calls for_f, and g, which calls for_g, take turns at one address in the perf map
//   rewrite  the same, with the map written anew each time
//   dump     the same in a jitdump, with lines, and with a frame that only its unwind record describes
// With `churn`, the functions that take turns follow the rules in tests/e2e/runtimes/churn_test.cpp.
#include <fcntl.h>
#include <sys/mman.h>

#include "target.h"

enum { page = 4096, piece_count = 4000 };

typedef void (*Generated)(void (*callee)(void), long room);

// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
static const uint8_t with_frame_pointer[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

// push %rbx; mov %rsp, %rbx; sub %rsi, %rsp; call *%rdi; mov %rbx, %rsp; pop %rbx; ret
static const uint8_t with_frame_in_rbx[] = {0x53, 0x48, 0x89, 0xe3, 0x48, 0x29, 0xf4,
                                            0xff, 0xd7, 0x48, 0x89, 0xdc, 0x5b, 0xc3};

// A CIE, and an FDE for the 14 bytes that start 16 before them: from the fourth on, the CFA is rbx + 16.
static const char its_eh_frame[] =
    "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    "\x18\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0e\0\0\0\0\x41\x0e\x10\x83\2\x43\x0d\3\0\0\0";

KEEP void for_f(void) { SPIN(500000); }
KEEP void for_g(void) { SPIN(500000); }

static void* checked(void* address) {
  if (address == MAP_FAILED) abort();
  return address;
}

static uint8_t* map_in_pieces(uint8_t** writable) {
  const size_t size = (size_t)piece_count * page;
  const int file = memfd_create("doublemapper", 0);
  if (ftruncate(file, (off_t)size) != 0) abort();
  *writable = checked(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  uint8_t* code = checked(mmap(NULL, size, PROT_NONE, MAP_SHARED, file, 0));
  for (size_t at = 0; at < size; at += (size_t)2 * page) mprotect(code + at, page, PROT_READ | PROT_EXEC);
  *writable += size / 2;
  return code + size / 2;
}

#define PUT(file, type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, file)

static void put_header(FILE* dump, uint32_t kind, size_t body_size) {
  PUT(dump, uint32_t, kind, (uint32_t)body_size + 16);
  PUT(dump, uint64_t, (uint64_t)now());
}

static FILE* start_dump(void) {
  char name[64];
  snprintf(name, sizeof name, "jit-%d.dump", getpid());
  FILE* dump = fopen(name, "w+");
  PUT(dump, uint32_t, 0x4a695444, 1, 40, 62, 0, (uint32_t)getpid());
  PUT(dump, uint64_t, (uint64_t)now(), 0);
  checked(mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0));
  return dump;
}

static void add_to_dump(FILE* dump, const uint8_t* code, const char* name) {
  const uint64_t address = (uint64_t)code;
  put_header(dump, 2, 16 + 2 * (16 + sizeof "a.src"));
  PUT(dump, uint64_t, address, 2);
  for (uint32_t index = 0; index < 2; ++index) {
    PUT(dump, uint64_t, address + (uint64_t)7 * index);
    PUT(dump, uint32_t, 41 + index, 0);
    fwrite("a.src", sizeof "a.src", 1, dump);
  }
  const size_t frames_size = sizeof its_eh_frame - 1;
  put_header(dump, 4, 24 + frames_size);
  PUT(dump, uint64_t, frames_size, 0, 0);
  fwrite(its_eh_frame, frames_size, 1, dump);
  put_header(dump, 0, 40 + strlen(name) + 1 + sizeof with_frame_in_rbx);
  PUT(dump, uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
  PUT(dump, uint64_t, address, address, sizeof with_frame_in_rbx, 0);
  fwrite(name, strlen(name) + 1, 1, dump);
  fwrite(code, sizeof with_frame_in_rbx, 1, dump);
  fflush(dump);
}

static void add_to_map(const char* how, const uint8_t* code, const char* name) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, how);
  fprintf(map, "%lx 8 %s\n", (unsigned long)code, name);
  fclose(map);
}

KEEP void run_a_while(const uint8_t* code, void (*callee)(void)) {
  for (const int64_t end = now() + 200000000; now() < end && !finishing;) ((Generated)code)(callee, 64);
}

#define ANCHOR(name)                                                                   \
  KEEP void name(const uint8_t* code, int64_t time) {                                  \
    for (const int64_t end = now() + time; now() < end;) ((Generated)code)(for_f, 64); \
  }
ANCHOR(anchor0)
ANCHOR(anchor1)
ANCHOR(anchor2)

static void run_under_anchor(const uint8_t* code, int number) {
  void (*const anchors[])(const uint8_t*, int64_t) = {anchor0, anchor1, anchor2};
  anchors[number % 3](code, number % 61 == 0 ? 150000000 : 3000000);
}

int main(int count, char** arguments) {
  const char* mode = arguments[count - 1];
  const bool churns = count > 2;
  uint8_t* writable =
      checked(mmap(NULL, page, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const uint8_t* code = is(mode, "pieces") ? map_in_pieces(&writable) : writable;
  FILE* dump = is(mode, "dump") ? start_dump() : NULL;
  memcpy(writable, dump ? with_frame_in_rbx : with_frame_pointer,
         dump ? sizeof with_frame_in_rbx : sizeof with_frame_pointer);
  setvbuf(stdout, NULL, _IOFBF, page);
  printf("ready\n%lx\n", (unsigned long)code);
  ready();
  for (int turn = 0; !finishing; ++turn) {
    char numbered[16];
    snprintf(numbered, sizeof numbered, "a_%d", 100000 + turn);
    const char* name = churns ? numbered : turn % 2 ? "g" : "f";
    if (dump) add_to_dump(dump, code, name);
    if (is(mode, "reuse") || is(mode, "rewrite")) add_to_map(is(mode, "reuse") ? "a" : "w", code, name);
    if (churns) {
      run_under_anchor(code, 100000 + turn);
    } else {
      run_a_while(code, turn % 2 ? for_g : for_f);
    }
  }
  return 0;
}

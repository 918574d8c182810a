// shop MODE [SECONDS] prints "ready", its id and that of its main thread, and works until it is ended.
//   split    60% in parse, 30% in render and 10% in store, beside a thread that sleeps
//   frames   short calls of every shape, so that samples fall in prologues and epilogues
//   parent   starts `shop split`, and waits for it
//   echo     prints the rest of its arguments, one a line
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <windows.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls, used))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls"), used))
#endif

#define SPIN(rounds)                                                   \
  for (uint64_t round_ = 0, value_ = 3; round_ < (rounds); ++round_) { \
    __asm__ volatile("imul %0, %0\n\timul %0, %0" : "+r"(value_));     \
  }

static volatile int sink;

KEEP void parse(void) { SPIN(60000); }
KEEP void render(void) { SPIN(30000); }
KEEP void store(void) { SPIN(10000); }

KEEP void serve(void) {
  parse();  // line of the call
  render();
  store();
}

KEEP int leaf(int value) { return value * 3 + 1; }

KEEP int with_saved_registers(int a, int b, int c) {
  const int first = leaf(a);
  const int second = leaf(b);
  return first * second + leaf(c) * a * b * c;
}

KEEP int with_large_frame(int value) {
  volatile char room[9000];
  room[value & 1023] = 1;
  return with_saved_registers(room[value & 1023], value, 2);
}

KEEP int with_alloca(int size) {
  volatile char* room = _alloca(size);
  room[0] = 1;
  return with_large_frame(room[0]) + room[0];
}

KEEP DWORD WINAPI doze(void* unused) {
  Sleep(INFINITE);
  return unused == NULL;
}

static void start_sleeper(void) {
  typedef HRESULT(WINAPI * Describe)(HANDLE, PCWSTR);
  const Describe describe =
      (Describe)(void (*)(void))GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription");
  describe(CreateThread(NULL, 0, doze, NULL, 0, NULL), L"sl\u00e4fer \u5e97");
}

static void run_child(const wchar_t* program, const wchar_t* seconds) {
  wchar_t line[64] = L"shop split ";
  wcsncat(line, seconds, 8);
  STARTUPINFOW start = {sizeof start};
  PROCESS_INFORMATION child;
  if (CreateProcessW(program, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
    WaitForSingleObject(child.hProcess, INFINITE);
}

int wmain(int count, wchar_t** arguments) {
  const wchar_t* mode = arguments[1];
  if (wcscmp(mode, L"echo") == 0) {
    for (int index = 2; index < count; ++index) {
      char text[256];
      WideCharToMultiByte(CP_UTF8, 0, arguments[index], -1, text, sizeof text, NULL, NULL);
      printf("<%s>", text);
    }
    return 0;
  }
  if (wcscmp(mode, L"parent") == 0) {
    run_child(arguments[0], arguments[2]);
    return 0;
  }
  start_sleeper();
  char ready[64];
  DWORD size = snprintf(ready, sizeof ready, "ready\n%lu %lu\n", GetCurrentProcessId(), GetCurrentThreadId());
  WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), ready, size, &size, NULL);
  const int is_split = wcscmp(mode, L"split") == 0;
  for (const ULONGLONG end = GetTickCount64() + 1000ULL * (count > 2 ? _wtoi(arguments[2]) : 300);
       GetTickCount64() < end;) {
    if (is_split) serve();
    for (int round = 0; !is_split && round < 1000; ++round) sink = with_alloca(64 + round);
  }
  return 7;
}

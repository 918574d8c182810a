// driver kill|break TID COUNT LINE runs the command COUNT times. Once that is seen to hold the thread, it is killed
// or gets Ctrl-C. The file `result` then says how often the thread stayed suspended, and the last exit status.
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static DWORD suspend_count(HANDLE thread) {
  const DWORD count = SuspendThread(thread);
  ResumeThread(thread);
  return count;
}

// The keeper needs a moment.
static int stays_suspended(HANDLE thread) {
  for (int left = 500; left > 0 && suspend_count(thread) > 0; --left) Sleep(10);
  const int stays = suspend_count(thread) > 0;
  if (stays) ResumeThread(thread);
  return stays;
}

static BOOL WINAPI ignore(DWORD event) { return event == CTRL_C_EVENT; }

int wmain(int count, wchar_t** arguments) {
  if (count != 5) return 2;
  const int kills = wcscmp(arguments[1], L"kill") == 0;
  HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME, FALSE, _wtoi(arguments[2]));
  if (!kills) {
    FreeConsole();
    AllocConsole();
    SetConsoleCtrlHandler(ignore, TRUE);
  }
  int suspended = 0;
  DWORD status = 0;
  srand(1);
  for (int left = _wtoi(arguments[3]); left > 0; --left) {
    STARTUPINFOW start = {sizeof start};
    PROCESS_INFORMATION child;
    if (!CreateProcessW(NULL, arguments[4], NULL, NULL, FALSE, 0, NULL, NULL, &start, &child)) return 3;
    // Until it is seen to hold the thread.
    for (int tries = 0; suspend_count(thread) == 0; ++tries) {
      if (tries > 1000000) return 4;
    }
    Sleep(kills ? rand() % 20 : 500);
    kills ? TerminateProcess(child.hProcess, 9) : GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    WaitForSingleObject(child.hProcess, 60000);
    GetExitCodeProcess(child.hProcess, &status);
    suspended += stays_suspended(thread);
  }
  FILE* result = fopen("result", "w");
  fprintf(result, "%d suspended, status %lu", suspended, status);
  fclose(result);
  return 0;
}

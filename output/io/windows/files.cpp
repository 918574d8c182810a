#include "output/io/files.h"

#include <fmt/core.h>
#include <windows.h>

#include <array>
#include <memory>
#include <random>

#include "output/io/file_errors.h"

namespace sampler::output {
namespace {

using File = std::unique_ptr<void, BOOL(WINAPI*)(HANDLE)>;

int last_error() {
  switch (::GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_BAD_NETPATH: return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: return EACCES;
    case ERROR_SHARING_VIOLATION: return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA: return EPIPE;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_INVALID_HANDLE: return EBADF;
    case ERROR_INVALID_NAME: return EINVAL;
    default: return EIO;
  }
}

[[noreturn]] void fail(const std::string& path, int error_number) {
  fail_to_write(path, error_number, error_number);
}

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), wide.data(),
                                    static_cast<int>(wide.size())));
  return wide;
}

// In the form that may be longer than 260 characters. A device such as NUL becomes "\\.\NUL".
std::wstring full_path(const std::string& path) {
  std::wstring full(32'768, L'\0');
  full.resize(std::min<DWORD>(::GetFullPathNameW(widen(path).c_str(), 32'768, full.data(), nullptr), 32'768));
  return full.size() > 2 && full[1] == L':' ? L"\\\\?\\" + full : full;
}

File open(const std::wstring& path, DWORD access, DWORD disposition) {
  HANDLE file = ::CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              disposition, 0, nullptr);
  return {file != INVALID_HANDLE_VALUE ? file : nullptr, ::CloseHandle};
}

bool has_attribute(const std::wstring& path, DWORD attribute) {
  const DWORD all = ::GetFileAttributesW(path.c_str());
  return all != INVALID_FILE_ATTRIBUTES && (all & attribute) != 0;
}

// A console takes UTF-16 whatever its code page. All else gets the bytes as they are.
bool write_all(HANDLE to, std::string_view contents) {
  constexpr std::size_t most_at_once = 16U << 10;
  DWORD done = 0;
  if (::GetConsoleMode(to, &done) != FALSE) {
    const std::wstring wide = widen(contents);
    for (std::wstring_view rest = wide; !rest.empty(); rest.remove_prefix(done)) {
      if (::WriteConsoleW(to, rest.data(), static_cast<DWORD>(std::min(rest.size(), most_at_once)), &done,
                          nullptr) == FALSE)
        return false;
    }
    return true;
  }
  for (; !contents.empty(); contents.remove_prefix(done)) {
    if (::WriteFile(to, contents.data(), static_cast<DWORD>(std::min(contents.size(), 64 * most_at_once)), &done,
                    nullptr) == FALSE)
      return false;
  }
  return true;
}

// A complete file beside its destination, under a name of its own until it is moved there.
class Draft {
 public:
  Draft(const std::string& path, std::string_view contents)
      : shown_(path),
        destination_(full_path(path)),
        path_(destination_.substr(0, destination_.rfind(L'\\') + 1) +
              widen(fmt::format(".sampler-{:08x}.tmp", std::random_device()()))) {
    if (has_attribute(destination_, FILE_ATTRIBUTE_DIRECTORY)) fail(shown_, EISDIR);
    if (has_attribute(destination_, FILE_ATTRIBUTE_READONLY)) fail(shown_, EACCES);
    if (destination_.find_first_of(L"<>:\"|?*", destination_.rfind(L'\\')) != std::wstring::npos)
      fail(shown_, EINVAL);
    File file = open(path_, GENERIC_WRITE, CREATE_NEW);
    if (!file) fail(shown_, last_error());
    if (write_all(file.get(), contents) && ::FlushFileBuffers(file.get()) != FALSE) return;
    const int error_number = last_error();
    file.reset();
    ::DeleteFileW(path_.c_str());
    fail(shown_, error_number);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::DeleteFileW(path_.c_str()); }

  // A virus scanner may have either file open for a moment.
  bool move(DWORD flags) const {
    for (int left = 20; ::MoveFileExW(path_.c_str(), destination_.c_str(), flags) == FALSE; ::Sleep(50)) {
      const int error_number = last_error();
      if (error_number == EEXIST) return false;
      if (--left == 0 || (error_number != EACCES && error_number != EBUSY)) fail(shown_, error_number);
    }
    return true;
  }

 private:
  std::string shown_;
  std::wstring destination_;
  std::wstring path_;
};

}  // namespace

bool is_stream(const std::string& path) {
  return path == standard_output || full_path(path).starts_with(L"\\\\.\\");
}

std::string read_file(const std::string& path, std::size_t most_megabytes) {
  const std::size_t largest = most_megabytes << 20;
  const File file = path == "-" ? File(nullptr, ::CloseHandle) : open(full_path(path), GENERIC_READ, OPEN_EXISTING);
  if (path != "-" && !file) fail_to_read(path, last_error(), most_megabytes);
  HANDLE from = file ? file.get() : ::GetStdHandle(STD_INPUT_HANDLE);
  if (LARGE_INTEGER size = {};
      file && ::GetFileSizeEx(from, &size) != FALSE && static_cast<std::size_t>(size.QuadPart) > largest)
    fail_to_read(path, EFBIG, most_megabytes);
  std::string contents;
  std::array<char, 1U << 16> part{};
  for (DWORD size = 1; size > 0 && contents.size() <= largest; contents.append(part.data(), size)) {
    if (::ReadFile(from, part.data(), part.size(), &size, nullptr) == FALSE && last_error() != EPIPE)
      fail_to_read(path, last_error(), most_megabytes);
  }
  if (contents.size() > largest) fail_to_read(path, EFBIG, most_megabytes);
  return contents;
}

void check_writable(const std::string& path) {
  // One byte, so that a full disk shows.
  if (!is_stream(path)) Draft(path, "\n");
}

void write_file(const std::string& path, std::string_view contents) {
  if (!is_stream(path)) return static_cast<void>(Draft(path, contents).move(MOVEFILE_REPLACE_EXISTING));
  const File file =
      path == standard_output ? File(nullptr, ::CloseHandle) : open(full_path(path), GENERIC_WRITE, OPEN_EXISTING);
  if ((path != standard_output && !file) ||
      !write_all(file ? file.get() : ::GetStdHandle(STD_OUTPUT_HANDLE), contents))
    fail(path, last_error());
}

void write_to_stderr(std::string_view text) { write_all(::GetStdHandle(STD_ERROR_HANDLE), text); }

bool write_new_file(const std::string& path, std::string_view contents) { return Draft(path, contents).move(0); }

}  // namespace sampler::output

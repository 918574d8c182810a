#include "attach/windows/process/win32.h"

#include <fmt/core.h>

#include <array>

#include "attach/base/utf16.h"

namespace sampler::attach {

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), wide.data(),
                                    static_cast<int>(wide.size())));
  return wide;
}

std::string narrow(std::wstring_view text) {
  return from_utf16({reinterpret_cast<const std::uint8_t*>(text.data()), 2 * text.size()});
}

std::string describe_error(DWORD code) {
  std::array<wchar_t, 512> text{};
  ::FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   nullptr, code, 0, text.data(), text.size(), nullptr);
  const std::string words = narrow(text.data());
  return fmt::format("{} (error {})", words.substr(0, words.find_last_not_of(". \r\n") + 1), code);
}

Duration duration_of(const FILETIME& time) {
  return Duration(100 * (std::uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime));
}

bool enable_privilege(const wchar_t* name) {
  HANDLE token = nullptr;
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token) == FALSE) return false;
  const Handle owner(token);
  TOKEN_PRIVILEGES wanted = {1, {{{}, SE_PRIVILEGE_ENABLED}}};
  // It succeeds for a privilege that is not held too.
  return ::LookupPrivilegeValueW(nullptr, name, &wanted.Privileges[0].Luid) != FALSE &&
         ::AdjustTokenPrivileges(token, FALSE, &wanted, 0, nullptr, nullptr) != FALSE &&
         ::GetLastError() == ERROR_SUCCESS;
}

void* find_in_system_library(const wchar_t* library, const char* name) {
  HMODULE module = ::GetModuleHandleW(library);
  if (module == nullptr) module = ::LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  return module != nullptr ? reinterpret_cast<void*>(::GetProcAddress(module, name)) : nullptr;
}

}  // namespace sampler::attach

#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "attach/base/clock.h"

namespace sampler::attach {

struct CloseIt {
  void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseIt>;

// Some calls fail with null, and others with -1.
inline Handle own(HANDLE handle) { return Handle(handle != INVALID_HANDLE_VALUE ? handle : nullptr); }

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

// "Access is denied (error 5)"
std::string describe_error(DWORD code);

Duration duration_of(const FILETIME& time);

// False unless this program's user holds it.
bool enable_privilege(const wchar_t* name);

// Null if this Windows lacks it.
void* find_in_system_library(const wchar_t* library, const char* name);

template <typename Function>
Function find_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function>(find_in_system_library(library, name));
}

}  // namespace sampler::attach

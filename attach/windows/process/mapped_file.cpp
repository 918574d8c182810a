#include <fmt/core.h>

#include <array>

#include "attach/base/file_bytes.h"
#include "attach/base/paths.h"
#include "attach/windows/process/win32.h"

namespace sampler::attach {

FileBytes open_file(const std::string& path) {
  const Handle file =
      own(::CreateFileW(widen(path).c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                        nullptr, OPEN_EXISTING, SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, nullptr));
  BY_HANDLE_FILE_INFORMATION facts = {};
  if (!file || ::GetFileType(file.get()) != FILE_TYPE_DISK ||
      ::GetFileInformationByHandle(file.get(), &facts) == FALSE)
    return {};
  const Handle mapping(::CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* start = mapping ? ::MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
  if (start == nullptr) return {};
  const std::size_t size = std::uint64_t{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow;
  return {Bytes(static_cast<const std::uint8_t*>(start), size),
          fmt::format("{}:{}:{}:{}:{}", facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow, size,
                      duration_of(facts.ftLastWriteTime).count()),
          std::shared_ptr<void>(start, ::UnmapViewOfFile)};
}

std::string with_drive_letter(const std::string& kernel_path) {
  static const auto prefixes = [] {
    std::array<wchar_t, MAX_PATH> text{};
    ::GetSystemWindowsDirectoryW(text.data(), text.size());
    std::vector<std::pair<std::string, std::string>> found = {{"\\??\\", ""},
                                                              {"\\systemroot\\", narrow(text.data()) + "\\"}};
    for (std::wstring drive = L"A:"; drive[0] <= L'Z'; ++drive[0]) {
      if (::QueryDosDeviceW(drive.c_str(), text.data(), text.size()) > 0)
        found.emplace_back(in_lower_case(narrow(text.data())) + "\\", narrow(drive) + "\\");
    }
    return found;
  }();
  for (const auto& [prefix, replacement] : prefixes) {
    if (in_lower_case(kernel_path).starts_with(prefix)) return replacement + kernel_path.substr(prefix.size());
  }
  return kernel_path;
}

}  // namespace sampler::attach

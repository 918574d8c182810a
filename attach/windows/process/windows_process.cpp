#include "attach/windows/process/windows_process.h"

#include <fmt/core.h>

#include "attach/base/byte_reader.h"
#include "attach/base/error.h"
#include "attach/base/paths.h"
#include "attach/windows/process/resume_keeper.h"

namespace sampler::attach {
namespace {

constexpr std::uint64_t page_size = 4096;

std::uint64_t headers_offset(Bytes image) {
  return ByteReader(image, offsetof(IMAGE_DOS_HEADER, e_lfanew)).read<std::uint32_t>();
}

bool is_file_of(Bytes file, const Region& region) {
  const auto headers = ByteReader(file, headers_offset(file)).read<IMAGE_NT_HEADERS64>();
  return headers.FileHeader.TimeDateStamp == region.image->time_stamp &&
         headers.OptionalHeader.CheckSum == region.image->checksum &&
         headers.OptionalHeader.SizeOfImage == region.end - region.start;
}

}  // namespace

WindowsProcess::WindowsProcess(ProcessId id, Handle handle, Handle first_thread)
    : id_(id), handle_(std::move(handle)), first_thread_(std::move(first_thread)) {
  if (first_thread_) note_unstarted_thread(::GetThreadId(first_thread_.get()));
  std::wstring path(32'768, L'\0');
  auto size = static_cast<DWORD>(path.size());
  if (::QueryFullProcessImageNameW(handle_.get(), 0, path.data(), &size) != FALSE)
    name_ = file_name_of(narrow(path.substr(0, size)));
}

std::shared_ptr<WindowsProcess> WindowsProcess::open(ProcessId id) {
  [[maybe_unused]] static const bool may_open_any = enable_privilege(SE_DEBUG_NAME);
  if (static_cast<DWORD>(id) == ::GetCurrentProcessId())
    throw Error("that is sampler's own process", "give the id of another");
  Handle handle(::OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | SYNCHRONIZE, FALSE, id));
  const DWORD failure = ::GetLastError();
  if (!handle && failure != ERROR_INVALID_PARAMETER) {
    throw Error(fmt::format("cannot open process {}: {}", id, describe_error(failure)),
                "run sampler as its user or as an administrator; a protected process cannot be sampled");
  }
  auto process = handle ? std::make_shared<WindowsProcess>(id, std::move(handle)) : nullptr;
  if (!process || !process->is_alive())
    throw Error(fmt::format("no such process: {}", id), "list the running ones with `tasklist`");
  return process;
}

void WindowsProcess::let_start() const {
  if (!first_thread_) return;
  ::ResumeThread(first_thread_.get());
  note_unstarted_thread(0);
  first_thread_.reset();
}

Duration WindowsProcess::created() const {
  std::array<FILETIME, 4> times{};
  ::GetProcessTimes(handle(), times.data(), &times[1], &times[2], &times[3]);
  // Since 1601, which would not fit in nanoseconds.
  return Duration(std::uint64_t{times[0].dwHighDateTime} << 32 | times[0].dwLowDateTime);
}

void WindowsProcess::check_is_x64() const {
  if (BOOL is_32_bit = FALSE; ::IsWow64Process(handle(), &is_32_bit) != FALSE && is_32_bit != FALSE)
    throw Error(fmt::format("process {} has 32-bit code, which only ETW can unwind", id_),
                "record it as an administrator, in `cpu` mode and with the default engine");
}

// The call gives all or nothing.
std::size_t WindowsProcess::read_memory(std::uint64_t address, std::span<std::uint8_t> into) const {
  const auto read = [&](std::size_t offset, std::size_t size) {
    return ::ReadProcessMemory(handle(), reinterpret_cast<const void*>(address + offset), &into[offset], size,
                               nullptr) != FALSE;
  };
  if (into.empty() || read(0, into.size())) return into.size();
  std::size_t done = 0;
  for (std::size_t size = 0; done < into.size(); done += size) {
    size = std::min(page_size - (address + done) % page_size, into.size() - done);
    if (!read(done, size)) break;
  }
  return done;
}

FileBytes WindowsProcess::open_own_file(const std::string& path) const {
  return is_on_a_drive(path) ? open_file(path) : FileBytes();
}

FileBytes WindowsProcess::open_mapped_file(const Region& region) const {
  if (!region.image) return {};
  FileBytes file = open_own_file(region.path);
  return is_file_of(file.bytes, region) ? std::move(file) : copy_image(region);
}

// As a file whose sections lie at their own addresses, and which has no COFF symbols.
FileBytes WindowsProcess::copy_image(const Region& region) const {
  constexpr std::uint64_t largest = 512U << 20;
  if (region.end - region.start > largest) return {};
  std::vector<std::uint8_t> image = read_bytes(region.start, page_size);
  const auto put = [&](std::uint64_t offset, const auto& value) {
    std::memcpy(&image[offset], &value, sizeof value);
  };
  ByteReader reader(image, headers_offset(image));
  auto headers = reader.read<IMAGE_NT_HEADERS64>();
  const std::uint64_t table = headers_offset(image) + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) +
                              headers.FileHeader.SizeOfOptionalHeader;
  if (!reader.ok() || table + headers.FileHeader.NumberOfSections * sizeof(IMAGE_SECTION_HEADER) > image.size())
    return {};
  headers.FileHeader.NumberOfSymbols = headers.FileHeader.PointerToSymbolTable = 0;
  put(headers_offset(image), headers);
  image.resize(std::max(region.end - region.start, page_size));
  for (std::uint64_t index = 0; index < headers.FileHeader.NumberOfSections; ++index) {
    auto section = ByteReader(image, table + index * sizeof(IMAGE_SECTION_HEADER)).read<IMAGE_SECTION_HEADER>();
    section.PointerToRawData = section.VirtualAddress;
    const std::size_t size = slice(image, section.VirtualAddress, section.Misc.VirtualSize).size();
    section.SizeOfRawData =
        size == 0 ? 0
                  : static_cast<DWORD>(read_memory(region.start + section.VirtualAddress,
                                                   std::span(image).subspan(section.VirtualAddress, size)));
    put(table + index * sizeof section, section);
  }
  return FileBytes::from_copy(std::move(image));
}

}  // namespace sampler::attach

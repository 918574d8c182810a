#include "attach/windows/process/win32.h"
// After windows.h.
#include <dbghelp.h>
#include <fmt/core.h>

#include <atomic>

#include "attach/base/paths.h"
#include "symbols/demangle.h"
#include "symbols/pe/pdb_file.h"
#include "symbols/pe/pdb_names.h"

namespace sampler::symbols {
namespace {

using attach::find_function;
using attach::narrow;
using attach::widen;

// Any address will do, as each module has a session of its own.
constexpr DWORD64 base = 0x1'8000'0000;

struct NamedSymbol {
  SYMBOL_INFOW info = {.SizeOfStruct = sizeof(SYMBOL_INFOW), .MaxNameLen = MAX_SYM_NAME};
  std::array<wchar_t, MAX_SYM_NAME> room{};
};

SourceFrame frame_of(const NamedSymbol& symbol, const IMAGEHLP_LINEW64& line) {
  const std::string name = narrow(static_cast<const wchar_t*>(symbol.info.Name));
  // These are the numbers for code that has no line.
  const bool has_line = line.FileName != nullptr && line.LineNumber != 0xfeefee && line.LineNumber != 0xf00f00;
  return {display_name(without_decoration(name)), name, has_line ? narrow(line.FileName) : "",
          has_line ? static_cast<std::uint32_t>(line.LineNumber) : 0};
}

// DbgHelp loads symsrv.dll only from its own folder, and Windows' own has none. That is said once.
bool can_ask_servers(std::vector<std::string>& problems) {
  static std::atomic<bool> has_warned = false;
  std::wstring path(32'768, L'\0');
  path.resize(
      ::GetModuleFileNameW(::GetModuleHandleW(L"dbghelp.dll"), path.data(), static_cast<DWORD>(path.size())));
  const std::wstring beside_it = path.substr(0, path.rfind(L'\\') + 1) + L"symsrv.dll";
  if (::GetFileAttributesW(beside_it.c_str()) != INVALID_FILE_ATTRIBUTES) return true;
  if (!has_warned.exchange(true)) {
    problems.push_back(fmt::format(
        "no symbol server was asked, as there is no symsrv.dll beside {}; copy dbghelp.dll and symsrv.dll "
        "from the Debugging Tools for Windows into the folder of sampler.exe",
        narrow(path)));
  }
  return false;
}

class DbgHelpNames final : public PdbNames {
 public:
  DbgHelpNames() {
    ::SymSetOptions(SYMOPT_UNDNAME | SYMOPT_LOAD_LINES | SYMOPT_EXACT_SYMBOLS | SYMOPT_IGNORE_CVREC |
                    SYMOPT_IGNORE_NT_SYMPATH | SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
    ::SymInitializeW(this, L"", FALSE);
  }
  DbgHelpNames(const DbgHelpNames&) = delete;
  DbgHelpNames& operator=(const DbgHelpNames&) = delete;
  ~DbgHelpNames() override { ::SymCleanup(this); }

  // Empty if no server has it.
  std::string download(const PeFile& image, const std::string& symbol_path) {
    // MinGW declares its result as narrow text.
    using Find = BOOL(WINAPI*)(HANDLE, PCWSTR, PCWSTR, PVOID, DWORD, DWORD, DWORD, PWSTR, PVOID, PVOID);
    const auto find = find_function<Find>(L"dbghelp.dll", "SymFindFileInPathW");
    ByteReader record(image.debug_record(PeFile::DebugKind::code_view), 4);
    auto guid = record.read<GUID>();
    std::array<wchar_t, MAX_PATH + 1> found{};
    const bool has_it =
        find != nullptr &&
        find(this, widen(symbol_path).c_str(), widen(attach::file_name_of(image.pdb_path())).c_str(), &guid,
             record.read<DWORD>(), 0, SSRVOPT_GUIDPTR, found.data(), nullptr, nullptr) != FALSE;
    return has_it && build_id_of_pdb(attach::open_file(narrow(found.data())).bytes) == image.build_id()
               ? narrow(found.data())
               : "";
  }

  bool load(const PeFile& image, const std::string& image_path, const std::string& pdb_path) {
    const auto guid = ByteReader(image.debug_record(PeFile::DebugKind::code_view), 4).read<GUID>();
    const std::uint32_t size = image.loaded_size();
    ::SymSetSearchPathW(this, widen(attach::folder_of(pdb_path)).c_str());
    // The image may have been replaced since it was loaded.
    for (const std::string& path : {image_path, pdb_path}) {
      IMAGEHLP_MODULEW64 module = {.SizeOfStruct = sizeof module};
      if (::SymLoadModuleExW(this, nullptr, widen(path).c_str(), nullptr, base, size, nullptr, 0) == 0) continue;
      const bool is_ours = ::SymGetModuleInfoW64(this, base, &module) != FALSE && module.SymType == SymPdb &&
                           module.PdbSig70 == guid && module.PdbUnmatched == FALSE;
      has_lines_ = module.LineNumbers != FALSE;
      if (is_ours) return true;
      ::SymUnloadModule64(this, base);
    }
    return false;
  }

  bool has_lines() const override { return has_lines_; }

  std::vector<SourceFrame> frames_at(std::uint64_t address, std::optional<std::uint64_t> function_start) override {
    constexpr ULONG function_tag = 5;
    NamedSymbol symbol;
    DWORD64 distance = 0;
    if (::SymFromAddrW(this, base + address, &distance, &symbol.info) == FALSE) return {};
    // DbgHelp gives the nearest name below, and a public PDB leaves many functions out.
    const bool holds_it = symbol.info.Tag == function_tag ? distance < symbol.info.Size
                          : function_start                ? symbol.info.Address - base >= *function_start
                                                          : distance < symbol.info.Size;
    if (!holds_it) return {};
    std::vector<SourceFrame> frames;
    if (!add_inlined_calls(base + address, frames)) frames.clear();
    IMAGEHLP_LINEW64 line = {sizeof line};
    DWORD ignored = 0;
    ::SymGetLineFromAddrW64(this, base + address, &ignored, &line);
    frames.push_back(frame_of(symbol, line));
    return frames;
  }

 private:
  // MinGW does not declare these.
  bool add_inlined_calls(DWORD64 address, std::vector<SourceFrame>& frames) {
    constexpr const wchar_t* library = L"dbghelp.dll";
    static const auto count_calls =
        find_function<DWORD(WINAPI*)(HANDLE, DWORD64)>(library, "SymAddrIncludeInlineTrace");
    static const auto find_first =
        find_function<BOOL(WINAPI*)(HANDLE, DWORD64, DWORD, DWORD64, DWORD64, LPDWORD, LPDWORD)>(
            library, "SymQueryInlineTrace");
    static const auto find_name = find_function<BOOL(WINAPI*)(HANDLE, DWORD64, ULONG, PDWORD64, PSYMBOL_INFOW)>(
        library, "SymFromInlineContextW");
    static const auto find_line =
        find_function<BOOL(WINAPI*)(HANDLE, DWORD64, ULONG, DWORD64, PDWORD, PIMAGEHLP_LINEW64)>(
            library, "SymGetLineFromInlineContextW");
    if (count_calls == nullptr || find_first == nullptr || find_name == nullptr || find_line == nullptr)
      return false;
    const DWORD count = std::min<DWORD>(count_calls(this, address), 256);
    DWORD context = 0;
    DWORD ignored = 0;
    if (count == 0 || find_first(this, address, 0, address, address, &context, &ignored) == FALSE) return false;
    for (const DWORD end = context + count; context != end; ++context) {
      NamedSymbol symbol;
      IMAGEHLP_LINEW64 line = {sizeof line};
      DWORD64 distance = 0;
      if (find_name(this, address, context, &distance, &symbol.info) == FALSE) return false;
      find_line(this, address, context, 0, &ignored, &line);
      frames.push_back(frame_of(symbol, line));
    }
    return true;
  }

  bool has_lines_ = false;
};

}  // namespace

std::unique_ptr<PdbNames> open_pdb(const PeFile& image, const ModuleLocation& where,
                                   std::vector<std::string>& problems) {
  if (image.pdb_path().empty()) return nullptr;
  const wchar_t* variable = ::_wgetenv(L"_NT_SYMBOL_PATH");
  const std::string symbol_path = variable != nullptr ? narrow(variable) : "";
  std::vector<std::string> refused;
  std::string path = find_pdb(image, where, symbol_path, refused);
  auto names = std::make_unique<DbgHelpNames>();
  if (path.empty() && symbol_path.find("://") != std::string::npos && can_ask_servers(problems))
    path = names->download(image, symbol_path);
  if (path.empty()) {
    std::ranges::transform(refused, std::back_inserter(problems), from_another_build);
    return nullptr;
  }
  if (names->load(image, where.path, path)) return names;
  problems.push_back(fmt::format("DbgHelp could not read {}", path));
  return nullptr;
}

std::string without_decoration(const std::string& name) {
  std::array<char, MAX_SYM_NAME> plain{};
  const bool was_decorated = name.starts_with('?') && ::UnDecorateSymbolName(name.c_str(), plain.data(),
                                                                             MAX_SYM_NAME, UNDNAME_NAME_ONLY) > 0;
  return was_decorated ? plain.data() : name;
}

}  // namespace sampler::symbols

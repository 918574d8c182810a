#include "unwind/runtimes/dotnet/version.h"

#include <fmt/core.h>

#include <charconv>

namespace sampler::unwind::dotnet {

// "@(#)Version 8.0.1525.16413 @Commit: …"
Version Version::of(const symbols::Module& library) {
  constexpr std::string_view lead = "@(#)Version";
  const attach::Bytes data = library.section(".data");
  const std::string_view text(reinterpret_cast<const char*>(data.data()), data.size());
  Version version;
  const std::size_t start = text.find(lead);
  if (start == std::string_view::npos) return version;
  const char* next = text.data() + start + lead.size();
  const char* end = text.data() + text.size();
  for (unsigned* number : {&version.major, &version.minor, &version.build}) {
    if (next != end) next = std::from_chars(next + 1, end, *number).ptr;
  }
  return version;
}

std::string Version::title() const {
  return major == release() ? fmt::format(".NET {}.{}.{}", major, minor, build / 100) : ".NET";
}

}  // namespace sampler::unwind::dotnet

#include "unwind/runtimes/php/layout.h"

#include <array>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::php {

// Every build has the header that it would send.
std::string version_of(const symbols::Module& engine) {
  constexpr std::string_view header = "X-Powered-By: PHP/";
  const attach::Bytes bytes = engine.section(".rodata");
  const std::size_t at = std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).find(header);
  return at != std::string_view::npos ? std::string(attach::text_at(bytes, at + header.size()).substr(0, 32)) : "";
}

std::optional<Layout> find_layout(std::string_view version, std::uint64_t globals) {
  // From each version's headers.
  constexpr std::array<Layout, 5> known = {{
      {1, 432, 488, 68, 72, 144, 56},
      {2, 432, 488, 80, 88, 152, 72},
      {3, 432, 488, 76, 80, 144, 72},
      {4, 432, 488, 96, 104, 168, 88},
      {5, 456, 512, 96, 104, 168, 88},
  }};
  for (Layout layout : known) {
    layout.globals = globals;
    if (globals != 0 && version.starts_with("8." + std::to_string(layout.minor) + ".")) return layout;
  }
  return std::nullopt;
}

// The compiler has the table of functions near the start of its globals. The executor has it once it has run.
bool is_confirmed(const attach::Process& process, const Layout& layout, std::uint64_t compiler_globals) {
  constexpr std::uint64_t items_in_table = 16;
  constexpr std::uint64_t name_in_module = 32;
  const std::uint64_t executors = word_at(process, layout.globals + layout.functions);
  return std::ranges::any_of(words_at(process, compiler_globals, 16), [&](std::uint64_t table) {
    const std::uint64_t function = word_at(process, word_at(process, table + items_in_table));
    const std::uint64_t module = word_at(process, function + layout.handler + 8);
    return (executors == 0 || executors == table) &&
           name_at(process, word_at(process, module + name_in_module)) == "Core";
  });
}

}  // namespace sampler::unwind::php

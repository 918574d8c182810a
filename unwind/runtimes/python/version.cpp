#include "unwind/runtimes/python/version.h"

#include <fmt/core.h>

#include "unwind/runtimes/target_memory.h"

namespace sampler::unwind::python {
namespace {

// Its whole version is only in one of its strings.
Version old_version(const symbols::Module& interpreter, unsigned minor) {
  const attach::Bytes bytes = interpreter.section(".rodata");
  const std::string_view strings(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::string start = fmt::format("3.{}.", minor);
  for (std::size_t at = 0; (at = strings.find(start, at)) != std::string_view::npos; at += start.size()) {
    const std::size_t end = strings.find_first_not_of("0123456789", at + start.size());
    if (end < strings.size() && end > at + start.size() && strings[end] == '\0')
      return {minor, std::string(strings.substr(at, end - at))};
  }
  return {minor, fmt::format("3.{}", minor)};
}

}  // namespace

// Before 3.11, a version is known by the newest function that it offers.
Version version_of(symbols::Module& interpreter) {
  if (const auto symbol = interpreter.exported("Py_Version")) {
    const std::uint64_t number = word_in(interpreter.code_at(symbol->start), 0);
    const unsigned minor = number >> 16 & 255;
    return {minor, fmt::format("{}.{}.{}", number >> 24 & 255, minor, number >> 8 & 255)};
  }
  if (interpreter.exported("Py_NewRef")) return old_version(interpreter, 10);
  if (interpreter.exported("PyFrame_GetCode")) return old_version(interpreter, 9);
  if (interpreter.exported("PyCode_NewWithPosOnlyArgs")) return old_version(interpreter, 8);
  return {0, "before 3.8"};
}

}  // namespace sampler::unwind::python

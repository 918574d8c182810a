#include "unwind/runtimes/function_parts.h"

#include "attach/base/byte_reader.h"

namespace sampler::unwind {

// The cold part is where many conditional jumps lead. Bytes that only look like such a jump lead anywhere. GCC
// splits functions only on x86-64.
FunctionParts::FunctionParts(symbols::Module& module, symbols::AddressRange function) : hot_(function) {
  constexpr std::size_t jump_size = 6;
  constexpr int fewest_jumps = 8;
  const attach::Bytes rest = module.code_at(function.start);
  const attach::Bytes code = rest.first(std::min<std::uint64_t>(rest.size(), function.end - function.start));
  std::map<std::uint64_t, int> jumps;  // by the start of the function that they lead to
  int most_jumps = fewest_jumps - 1;
  for (std::size_t at = 0; at + jump_size <= code.size(); ++at) {
    if (code[at] != 0x0f || code[at + 1] >> 4 != 8) continue;
    const std::uint64_t target =
        function.start + at + jump_size + attach::ByteReader(code, at + 2).read<std::int32_t>();
    const auto part = hot_.contains(target) ? std::nullopt : module.unwind_range(target);
    if (!part || ++jumps[part->start] <= most_jumps) continue;
    most_jumps = jumps[part->start];
    cold_ = *part;
  }
}

}  // namespace sampler::unwind

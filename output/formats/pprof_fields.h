#pragma once

#include <cstdint>

// Field numbers of pprof's profile.proto. Those from 1000 on are our own, and other readers skip them.
namespace sampler::output::field {

// clang-format off
namespace profile {
enum : std::uint32_t {
  sample_type = 1, sample, mapping, location, function, string_table,
  time_nanos = 9, duration_nanos, period_type, period, comment, default_sample_type, timeline = 1000,
};
}
namespace value_type { enum : std::uint32_t { type = 1, unit }; }
namespace sample { enum : std::uint32_t { location_id = 1, value, label }; }
namespace label { enum : std::uint32_t { key = 1, str, num }; }
namespace mapping {
enum : std::uint32_t {
  id = 1, memory_start, memory_limit, file_offset, filename, build_id,
  has_functions, has_filenames, has_line_numbers, has_inline_frames,
};
}
namespace location { enum : std::uint32_t { id = 1, mapping_id, address, line }; }
namespace line { enum : std::uint32_t { function_id = 1, line, discriminator = 1000 }; }
namespace function {
enum : std::uint32_t { id = 1, name, system_name, filename, start_line, kind = 1000, tier, class_name, assembly };
}
namespace timeline {
enum : std::uint32_t { step = 1, grain, has_holes, recorded, stacks, gaps, lengths, weights, counts };
}
// clang-format on

}  // namespace sampler::output::field

// Writes seeds for the reader of `.etl` files into the folder that is named.
#include "tests/support/child.h"
#include "tests/support/traces.h"

int main(int count, char** arguments) {
  using namespace sampler::test;
  const std::string folder = arguments[count - 1];
  TraceBuilder trace = small_trace();
  trace.stack_key(sampler::attach::etw::opcode::user_key, trace.sample(12, 0x10010), 8, 12, 5);
  trace.define_key(5, {0x10010, 0x70011});
  write_text(folder + "/plain.etl", trace.etl());
  write_text(folder + "/packed.etl", small_trace(4).etl(true));
  return 0;
}

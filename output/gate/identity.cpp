#include "output/gate/identity.h"

#include <fmt/core.h>

#include <vector>

#include "output/profile/frames.h"
#include "output/query/pattern.h"

namespace sampler::output {

std::string stable_name(std::string name) {
  if (const auto wait = parse_wait(name))
    return fmt::format("[{}{}{}]", wait->state, wait->call.empty() ? "" : " in ", wait->call);
  if (name.find_first_of("0123456789.") == std::string::npos) return name;

  const auto rule = [](const char* from, const char* to) { return std::pair(Pattern(from), to); };
  static const std::vector rules = {
      // Folded stacks with lines
      rule(R"( \([^()]*:\d+\)$)", ""),
      // GCC and LLVM: parse.isra.0, parse() [clone .cold], parse (.llvm.123)
      rule(R"( \[clone [^\]]*\]| \(\.[a-z_][\w.]*\))", ""),
      rule(R"((\.(isra|constprop|part|llvm|lto_priv|__uniq|specialized|cold)\.\d+|\.cold|\.localalias)+($|@|_\[))",
           R"(\3)"),
      // C++ and Rust: {lambda(int)#2}, {closure#0}, $_3, 'lambda1', ::h0123456789abcdef, core[1f2e3d4c5b6a7988]
      rule(R"(#\d+\})", "}"),
      rule(R"((\$_|'lambda|'unnamed)\d+)", R"(\1)"),
      rule(R"(::h[0-9a-f]{16}\b|\[[0-9a-f]{12,16}\])", ""),
      // Go: main.serve.func2.1
      rule(R"((\.[^.]*\.(func|gowrap|deferwrap))\d+(\.\d+)*\b)", R"(\1)"),
      // C#, as other tools and older profiles have it: <>c__DisplayClass3_0.<Main>b__0, <Run>d__4,
      // <Main>g__Local|2_0
      rule(R"(<(\w+)>\$)", R"(\1)"),
      rule(R"([.+]<>c(__DisplayClass[\d_]+)?\.<)", ".<"),
      rule(R"(<([^<>]+)>b__[\d_]+)", R"(\1.{lambda})"),
      rule(R"(<([^<>]+)>g__(\w+)\|[\d_]+)", R"(\1.\2)"),
      rule(R"([.+]<([^<>]+)>d(__\d+)?\.MoveNext)", R"(.\1)"),
      rule(R"((c__DisplayClass|>[bdm]__|>c__[A-Za-z]+|>g__\w+\|)[\d_]+)", R"(\1)"),
      // Java: Shop$$Lambda$14/0x0000000800c01, lambda$main$0
      rule(R"((\$\$Lambda)[$/.][\dxa-f/.]*[\da-f]\b|(lambda\$\w+)\$\d+)", R"(\1\2)"),
      // Code with no name: libfoo.so+0x1a40, 0x7f00c0de
      rule(R"((^|\+)0x[0-9a-fA-F]+$)", R"(\10x?)"),
  };
  for (const auto& [from, to] : rules) from.replace_all(name, to);
  return name;
}

}  // namespace sampler::output

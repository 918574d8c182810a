#include "output/query/own_code.h"

#include "output/profile/frames.h"
#include "output/query/pattern.h"

namespace sampler::output {

bool is_own_code(const Profile& profile, const Location& location, const Function& function) {
  static const Pattern standard_names(
      R"(^<?(_start$|__|start_thread$|clone3?$|(std|core|alloc)::|(runtime|syscall|sync|internal|os|time)[./])"
      R"(|(java|javax|jdk|sun|com\.sun|System|Microsoft|Internal|Interop)\.))");
  static const Pattern standard_files(
      R"(^(/usr/include/|node:|<frozen )|/go[-.\d]*/src/|/lib/python3[.\d]*/)"
      // As `go build -trimpath` leaves them.
      R"(|^(bufio|compress|context|crypto|database/sql|encoding|io|log|net|reflect)/.*\.go$)");
  const CodeKind kind = kind_of(profile, location, function);
  return (kind == CodeKind::program || kind == CodeKind::managed) && !standard_names.matches(function.name) &&
         !standard_files.matches(function.file);
}

}  // namespace sampler::output

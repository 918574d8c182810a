#include "cli/recorder/frame_names.h"

#include "output/text.h"

namespace sampler::cli {

void FrameNames::add(const unwind::Frame& frame) {
  if (!names_.contains(frame)) waiting_.insert(frame);
}

bool FrameNames::name_one() {
  if (waiting_.empty()) return false;
  const unwind::Frame frame = *waiting_.begin();
  symbols::Naming naming =
      (no_symbols_ ? symbols::place_address : symbols::name_address)(modules_[frame.code], frame.offset);
  for (symbols::SourceFrame& source : naming.frames) {
    for (std::string* text : {&source.name, &source.system_name, &source.file}) *text = output::printable(*text);
  }
  names_.emplace(frame, std::move(naming));
  waiting_.erase(waiting_.begin());
  return true;
}

void FrameNames::name_all() {
  while (name_one()) {
  }
}

}  // namespace sampler::cli

#include "symbols/clr/code_source.h"

#include "symbols/address_range.h"

namespace sampler::symbols {

void CodeSource::operator()(std::uint32_t offset, std::vector<SourceFrame>& frames) const {
  const auto above = first_above(places, offset);
  const IlPlace prologue = {0, places.empty() ? std::nullopt : std::optional(0U)};
  for (IlPlace place = above != places.begin() ? *std::prev(above) : prologue;;) {
    const Method& method = methods.at(place.method);
    SourceFrame& source = place.method == 0 ? frames.back() : *frames.insert(std::prev(frames.end()), method.frame);
    if (method.lines) method.lines(method.row, place.offset, source);
    if (place.method == 0) return;
    if (source.name.empty()) source.name = source.system_name = "[inlined calls not known]";
    place = {0, method.call_offset, method.caller};
  }
}

}  // namespace sampler::symbols

// Any runtime that writes a perf map or a jitdump.
#include <fmt/core.h>

#include "attach/base/error.h"
#include "symbols/dwarf/frame_rules.h"
#include "unwind/runtimes/jit_maps/followed_map.h"

namespace sampler::unwind {
namespace {

using attach::Time;
using Entry = FollowedMap::Entry;
using symbols::FrameRule;
using namespace std::chrono_literals;

FollowedMap::Use& use_of(Entry& entry) {
  if (!entry.code.use) entry.code.use = std::make_unique<FollowedMap::Use>();
  return *entry.code.use;
}

std::optional<FrameRule> recorded_rule(const Entry& entry, std::uint64_t offset) {
  if (!entry.code.details) return std::nullopt;
  // Any address will do for the code, as the records give it by its distance.
  constexpr std::uint64_t start = 1U << 20;
  const symbols::FrameSection section = {entry.code.details->eh_frame,
                                         start + (entry.end - entry.start + 7) / 8 * 8};
  const auto record = symbols::FdeIndex::from_scan(section).find(start + offset);
  return record ? symbols::frame_rule_at(*record, start + offset) : std::nullopt;
}

std::optional<FrameRule> rule_at(Entry& entry, std::uint64_t offset) {
  if (auto rule = recorded_rule(entry, offset)) return rule;
  FollowedMap::Use& use = use_of(entry);
  const attach::Bytes code = use.copy->bytes();
  if (!use.rules) use.rules.emplace(code, 0, CodeRules::Extent::function);
  return use.rules->generated_rule(code, offset);
}

symbols::Naming naming_of(const Entry& entry) {
  return {{{entry.code.name, entry.code.name}}, true, {symbols::CodeKind::managed}};
}

symbols::JitModule::Lines lines_of(const Entry& entry) {
  if (!entry.code.details || entry.code.details->lines.empty()) return {};
  return [details = entry.code.details](std::uint32_t offset, std::vector<symbols::SourceFrame>& frames) {
    const auto above = symbols::first_above(details->lines, offset);
    if (above == details->lines.begin()) return;
    frames[0].line = std::prev(above)->number;
    frames[0].file = details->files[std::prev(above)->file];
  };
}

class JitMaps final : public Runtime {
 public:
  explicit JitMaps(const RuntimeContext& context)
      : context_(context), inner_id_(context.process->inner_id(context.process->id())) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    const Time now = attach::Clock::now();
    if (now >= next_search_ || is_stopped_) {
      look_for(maps_[0], jitdump_path(space), symbols::jitdump_reader);
      look_for(maps_[1], fmt::format("/tmp/perf-{}.map", inner_id_), symbols::perf_map_reader);
      next_search_ = now + 100ms;
    }
    for (auto& map : maps_) has_news_ |= map && map->catch_up(space);
    if (has_news_ && (now >= next_renaming_ || is_stopped_)) {
      name_late();
      next_renaming_ = now + 250ms;
    }
    return true;
  }

  void stop() override { is_stopped_ = true; }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    if ((!maps_[0] && !maps_[1]) || !cursor.is_in_generated_code()) return std::nullopt;
    Entry* entry = find(cursor.place(), cursor.time);
    if (entry == nullptr) return std::nullopt;
    std::optional<CodeCopy>& copy = use_of(*entry).copy;
    // What lies there now is no guide to code that has been replaced.
    if (!copy && entry->until == Time::max()) copy.emplace(*context_.process, *entry);
    if (!copy || copy->bytes().empty()) return std::nullopt;
    const Place& place = copy->place_of(cursor, [&](std::uint64_t offset) { return rule_at(*entry, offset); });
    if (!place.rule) return std::nullopt;
    return step_over({symbols::anonymous_code, cursor.place()}, place, cursor, frames);
  }

  void resolve(const WalkedSample& sample, RuntimeState& /*state*/) override {
    for (Frame& frame : sample.frames) {
      if (frame.code != symbols::anonymous_code) continue;
      Entry* entry = find(frame.offset, sample.sampled);
      if (entry == nullptr) {
        frame = frame_to_name_later(frame, sample.sampled);
        continue;
      }
      auto& method = use_of(*entry).method;
      if (!method) method = context_.add_method(naming_of(*entry), lines_of(*entry));
      frame = context_.frame_in(*method, frame.offset - entry->start);
    }
  }

  void add_to(RuntimeReport& report) override {
    for (std::size_t index = 0; index < maps_.size(); ++index) {
      if (!maps_[index]) continue;
      report.names.insert(index == 0 ? "jitdump" : "perf map");
      report.rejected_records += maps_[index]->take_rejected();
      if (maps_[index]->has_dropped_code()) {
        report.problems.emplace(fmt::format("a JIT map has over {} functions in use, and the oldest have no names",
                                            FollowedMap::most_entries),
                                "record soon after it starts");
      }
    }
    for (const auto& [path, refusal] : refusals_) report.problems.emplace(refusal.what(), refusal.remedy());
  }

 private:
  struct Unnamed {
    symbols::JitModule::MethodId method = 0;
    Time first;
    Time last;
  };

  // A writer maps its file, so that profilers can find it.
  std::string jitdump_path(const symbols::AddressSpace& space) const {
    const std::string name = fmt::format("jit-{}.dump", inner_id_);
    const symbols::MappedCode* marker =
        space.find_module([&](const symbols::Module& module) { return module.file_name() == name; });
    return marker != nullptr ? marker->module->path() : "/tmp/" + name;
  }

  void look_for(std::optional<FollowedMap>& map, const std::string& path, FollowedMap::MakeReader make_reader) try {
    if (map) return;
    if (auto file = context_.process->follow_own_file(path)) {
      map.emplace(std::move(file), make_reader);
      refusals_.erase(path);
    }
  } catch (const attach::Error& error) {
    refusals_.insert_or_assign(path, error);
  }

  Entry* find(std::uint64_t address, Time time) {
    for (auto& map : maps_) {
      if (Entry* entry = map ? map->find(address, time) : nullptr) return entry;
    }
    return nullptr;
  }

  // Some writers buffer their file, and some write it only when asked or at their exit.
  Frame frame_to_name_later(const Frame& frame, Time time) {
    constexpr std::size_t most_unnamed = 50'000;
    auto known = unnamed_.find(frame.offset);
    if (known == unnamed_.end() && unnamed_.size() >= most_unnamed) return frame;
    if (known == unnamed_.end())
      known = unnamed_.emplace(frame.offset, Unnamed{context_.add_unnamed_method(frame.offset), time}).first;
    known->second.last = time;
    return context_.frame_in(known->second.method);
  }

  void name_late() {
    has_news_ = false;
    std::erase_if(unnamed_, [&](const auto& unnamed) {
      const Entry* entry = find(unnamed.first, unnamed.second.first);
      if (entry == nullptr || entry != find(unnamed.first, unnamed.second.last)) return false;
      symbols::Naming naming = naming_of(*entry);
      if (const auto lines = lines_of(*entry))
        lines(static_cast<std::uint32_t>(unnamed.first - entry->start), naming.frames);
      context_.modules.jit().rename(unnamed.second.method, std::move(naming));
      return true;
    });
  }

  const RuntimeContext& context_;
  int inner_id_;
  std::array<std::optional<FollowedMap>, 2> maps_;  // the jitdump first, since it knows times and lines
  std::map<std::string, attach::Error> refusals_;
  std::unordered_map<std::uint64_t, Unnamed> unnamed_;
  Time next_search_;
  Time next_renaming_;
  bool has_news_ = false;
  bool is_stopped_ = false;
};

}  // namespace

std::unique_ptr<Runtime> detect_jit_maps(const RuntimeContext& context, const symbols::AddressSpace& space) {
  return space.has_generated_code() ? std::make_unique<JitMaps>(context) : nullptr;
}

}  // namespace sampler::unwind

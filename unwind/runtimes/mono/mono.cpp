// Mono, which is only ever read.
#include <fmt/core.h>

#include "symbols/byte_reader.h"
#include "symbols/jit/code_table.h"
#include "unwind/runtimes/activities.h"
#include "unwind/runtimes/code_copy.h"
#include "unwind/runtimes/mono/aot_image.h"
#include "unwind/runtimes/mono/collector.h"
#include "unwind/runtimes/mono/faults.h"
#include "unwind/runtimes/mono/lines.h"
#include "unwind/runtimes/mono/tables.h"
#include "unwind/runtimes/mono/wait_finder.h"
#include "unwind/x86_64/generated_frames.h"

namespace sampler::unwind {
namespace {

using namespace mono;
using attach::Time;
using symbols::CodeKind;
using MethodId = symbols::JitModule::MethodId;

// Mono's code builds its whole frame first. A generic trampoline is called from a stub, whose address it pops.
std::optional<symbols::FrameRule> rule_at(attach::Bytes code, std::uint64_t offset, bool is_called_from_stub) {
  return generated_rule(shape_from_prologue(code, offset, {is_called_from_stub ? 16 : FrameShape::at_entry}));
}

Activity activity_of(const symbols::Naming& method) {
  const std::string_view name = method.frames[0].name;
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (method.origin.class_name == "System.Threading.Monitor") return Activity::monitors;
  if (method.origin.kind != CodeKind::runtime) return Activity::none;
  if (name.starts_with("generic_trampoline")) return Activity::jit;
  if (has("throw_") && has("exception")) return Activity::exceptions;
  if (has("System.Object.Alloc") || has("SlowAlloc") || has("mono_gc_alloc") || has("_object_new") ||
      has("_array_new") || has("_string_alloc"))
    return Activity::allocation;
  if (has("_class_init") || name.starts_with("rgctx_fetch")) return Activity::loading;
  return has("mono_monitor_") ? Activity::monitors : Activity::none;
}

class Mono final : public Runtime {
 public:
  Mono(const RuntimeContext& context, const symbols::MappedCode& runtime)
      : context_(context), runtime_(runtime), collector_(*context.process, runtime), lines_(context) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    if (!space.still_has(runtime_)) return false;
    round_ = attach::Clock::now();
    if (!tables_ && round_ >= next_try_) look_for_tables();
    if (tables_ && root_domain_name_.empty()) root_domain_name_ = tables_->domain_name(tables_->root_domain());
    if (context_.options.collections) collector_.read_counters();
    collector_.look();
    return true;
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    const symbols::MappedCode* code = cursor.space.find(cursor.place());
    if (code == nullptr) return std::nullopt;
    const bool is_generated = code->module->id() == symbols::anonymous_code;
    if (!is_generated && !is_aot(*code->module)) return std::nullopt;
    // JIT code shows that the runtime has started, so a try that came too early is no reason to wait.
    if (is_generated && !tables_ && frames_without_tables_ < prompt_tries) look_for_tables();
    if (is_generated && !tables_) {
      ++frames_without_tables_;
      return std::nullopt;
    }
    if (!frames.empty() && frames.back().code == runtime_.module->id()) return_to_fault(*context_.process, cursor);
    if (Method* method = is_generated ? compiled_method(cursor.place()) : aot_method(*code, cursor.place())) {
      const Place& place = method->copy.place_of(cursor, [&](std::uint64_t offset) {
        return rule_at(method->copy.bytes(), offset, method->is_called_from_stub);
      });
      return step_over(frame_of(*method, cursor), place, cursor, frames);
    }
    const Frame stub = context_.frame_in(context_.add_method(symbols::stub_naming()));
    const auto taken = step_over_stub(*context_.process, stub, cursor, frames);
    cursor.came_late |= !taken && has_met_other_domain_;
    return taken;
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    const symbols::JitModule& jit = context_.modules.jit();
    std::size_t innermost_method = sample.frames.size();
    const bool is_worker = sample.thread.thread_name == "SGen worker" && !sample.is_blocked;
    const auto role_of = [&](std::size_t index) -> CodeRole {
      const Frame& frame = sample.frames[index];
      if (frame.code == runtime_.module->id())
        return {CodeRole::runtime, collector_.generation_in({&frame, 1}) ? Activity::gc : Activity::none};
      if (frame.code != symbols::jit_code)
        return {frame.code == symbols::anonymous_code ? CodeRole::program : CodeRole::foreign};
      const symbols::Naming& method = jit.method_at(frame.offset);
      if (method.origin.kind != CodeKind::managed) return {CodeRole::helper, activity_of(method)};
      innermost_method = index;
      return {CodeRole::program, activity_of(method)};
    };
    state.activity = mark_activities(sample.frames, is_worker ? Activity::gc : Activity::none, role_of);
    if (innermost_method < sample.frames.size()) {
      const std::string& domain = jit.method_at(sample.frames[innermost_method].offset).origin.domain;
      state.domain = domain.empty() ? root_domain_name_ : domain;
    }
    const auto generation =
        is_worker ? 1 : collector_.generation_in(std::span(sample.frames).first(innermost_method));
    state.knows_collections = context_.options.collections && collector_.is_known();
    if (state.knows_collections) state.generation = generation;
  }

  void list_thread_names(attach::ThreadNames& names) override {
    if (!find_threads()) return;
    for (const AttachedThread& thread : threads_->list()) {
      if (std::string name = threads_->name_of(thread); !name.empty()) names[thread.id] = std::move(name);
    }
  }

  void read_waits(const Look& look, RuntimeThreads& threads) override {
    lacks_waits_ = !find_threads();
    if (lacks_waits_) return;
    const WaitFinder finder(*context_.process, threads_->list(),
                            [&](std::uint64_t type) { return tables_ ? tables_->class_name(type) : ""; });
    for (const SeenThread& seen : look.threads) {
      const auto caller = std::ranges::find(seen.frames, symbols::jit_code, &Frame::code);
      if (!seen.futex || caller == seen.frames.end()) continue;
      const symbols::Naming& method = context_.modules.jit().method_at(caller->offset);
      if (activity_of(method) == Activity::monitors) threads[seen.id].wait = finder.monitor_wait(seen);
      if (method.frames[0].name.starts_with("System.Threading.Thread.Join"))
        threads[seen.id].wait = finder.join_wait(seen);
    }
  }

  void add_to(RuntimeReport& report) override {
    report.names.insert("Mono");
    collector_.add_to(report);
    if (methods_.size() > 0) {
      report.hidden_inlining.insert(
          "methods that Mono has inlined are hidden, and count for their callers; mono -O=-inline shows those in "
          "JIT code");
    }
    if (lacks_waits_) {
      report.problems.emplace(
          fmt::format("{} is a build of Mono whose threads are not known, so no locks or holders are shown",
                      runtime_.module->path()),
          "those of Mono 6.8 with glibc are known, once the runtime has started");
    }
    if (tables_ || (frames_without_tables_ == 0 && !context_.options.is_one_look)) return;
    report.problems.emplace(
        fmt::format("{} is a build of Mono whose tables are not known, so its JIT's code has no names",
                    runtime_.module->path()),
        "run it with --jitmap");
  }

 private:
  struct Method {
    CodeCopy copy;
    MethodId named = 0;
    Tables::Code code;
    bool is_called_from_stub = false;
    Time checked = Time::max();  // the latest round; or never, if it cannot be freed
    Time certain_since = Time::min();
    bool is_in_reused_place = false;
    std::optional<MethodId> with_lines;
  };

  static constexpr std::uint64_t prompt_tries = 4;

  void look_for_tables() {
    const Time start = attach::Clock::now();
    tables_ = Tables::open(*context_.process, Exports(runtime_));
    next_try_ = start + 20 * (attach::Clock::now() - start);
  }

  bool find_threads() {
    if (const Time start = attach::Clock::now(); !threads_ && start >= next_try_for_threads_) {
      const auto variable = Exports(runtime_).variable("mono_get_root_domain");
      if (variable) threads_ = ThreadTable::open(*context_.process, *variable);
      next_try_for_threads_ = start + 20 * (attach::Clock::now() - start);
    }
    return threads_.has_value();
  }

  bool is_aot(symbols::Module& module) {
    const auto [entry, is_new] = images_.try_emplace(module.id());
    if (is_new && AotImage::is_one(module)) entry->second.emplace(module);
    return entry->second.has_value();
  }

  Method* aot_method(const symbols::MappedCode& code, std::uint64_t address) {
    if (auto* known = methods_.latest(address)) return &known->code;
    const AotImage& image = *images_.at(code.module->id());
    const auto symbol = image.method_at(address - code.bias);
    if (!symbol) return nullptr;
    const attach::Bytes bytes = symbols::slice(code.module->code_at(symbol->start), 0, symbol->end - symbol->start);
    if (bytes.empty() || bytes.size() > CodeCopy::largest) return nullptr;
    return &add({CodeCopy(symbol->start + code.bias, bytes), context_.add_method(image.name(*symbol))});
  }

  // Dynamic methods are freed, and so are those of a domain that is unloaded.
  Method* compiled_method(std::uint64_t address) {
    auto* known = methods_.latest(address);
    if (known != nullptr && known->code.checked >= round_) return &known->code;
    const auto code = tables_->find(address);
    if (!code) return known != nullptr && !context_.process->is_alive() ? &known->code : nullptr;
    auto naming = tables_->name(*code);
    if (!naming) return nullptr;
    const bool is_called_from_stub = naming->frames[0].name.starts_with("generic_trampoline");
    const bool may_be_freed = code->is_dynamic || code->domain != tables_->root_domain();
    const MethodId named = context_.add_method(*naming);
    has_met_other_domain_ |= code->domain != tables_->root_domain();
    if (known != nullptr && known->start == code->start && known->code.named == named &&
        known->code.code.is_same(*code)) {
      known->code.checked = round_;
      // Another may have come and gone between two that look the same.
      if (known->code.is_in_reused_place)
        known->code.certain_since = std::max(known->code.certain_since, quiet_since(*code));
      return &known->code;
    }
    Method method = {CodeCopy(*context_.process, *code), named, *code, is_called_from_stub};
    if (method.copy.bytes().empty()) return nullptr;
    if (auto lines = lines_.of(*tables_, *code, naming->origin.path))
      method.with_lines = context_.add_method(std::move(*naming), std::move(lines));
    if (may_be_freed) method.checked = round_;
    if (may_be_freed || known != nullptr || has_met_other_domain_) method.certain_since = quiet_since(*code);
    method.is_in_reused_place = known != nullptr;
    return &add(std::move(method));
  }

  // Since when nothing can have been freed to make room for it.
  Time quiet_since(const Tables::Code& code) {
    const Collector::Quiet quiet = collector_.look();
    return code.is_dynamic ? quiet.of_any : quiet.of_major;
  }

  Method& add(Method method) {
    constexpr std::size_t most_methods = 100'000;
    if (methods_.size() >= most_methods) methods_ = {};
    const symbols::AddressRange range = method.copy;
    return methods_.add(range, Time::min(), std::move(method)).code;
  }

  // Before it was certain, another method may have had its place.
  Frame frame_of(const Method& method, const Cursor& cursor) const {
    if (cursor.time >= method.certain_since)
      return context_.frame_in(method.with_lines.value_or(method.named), cursor.place() - method.copy.start);
    if (!method.code.is_dynamic) return {symbols::anonymous_code, cursor.place()};
    return context_.frame_in(context_.add_method(symbols::dynamic_naming()));
  }

  const RuntimeContext& context_;
  symbols::MappedCode runtime_;
  std::optional<Tables> tables_;
  std::optional<ThreadTable> threads_;
  Time next_try_for_threads_;
  bool lacks_waits_ = false;
  std::string root_domain_name_;
  Collector collector_;
  Lines lines_;
  std::unordered_map<symbols::ModuleId, std::optional<AotImage>> images_;
  symbols::CodeTable<Method> methods_;
  Time round_;
  Time next_try_;  // so that a build that is not known costs little
  std::uint64_t frames_without_tables_ = 0;
  bool has_met_other_domain_ = false;
};

}  // namespace

std::unique_ptr<Runtime> detect_mono(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* runtime = claim_module(space, [](symbols::Module& module) {
    return (module.is_program() || module.file_name().starts_with("libmono")) &&
           module.exported("mono_get_root_domain");
  });
  return runtime != nullptr ? std::make_unique<Mono>(context, *runtime) : nullptr;
}

}  // namespace sampler::unwind

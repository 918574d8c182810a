// CoreCLR. Its precompiled code is in modules that need nothing from here.
#include <fmt/core.h>

#include "unwind/runtimes/dotnet/activity_log.h"
#include "unwind/runtimes/dotnet/code_block.h"
#include "unwind/runtimes/dotnet/event_pipe.h"
#include "unwind/runtimes/dotnet/method_log.h"
#include "unwind/runtimes/dotnet/runtime_objects.h"
#include "unwind/runtimes/dotnet/threads.h"

namespace sampler::unwind {
namespace {

using namespace dotnet;
using namespace std::chrono_literals;
using attach::Time;
using symbols::Module;

// "…/Microsoft.NETCore.App/8.0.15/libcoreclr.so"
std::string title_of(const Module& library) {
  std::string_view folder = library.path();
  folder = folder.substr(0, folder.rfind('/'));
  const std::size_t slash = folder.rfind('/');
  const bool is_shared = folder.substr(0, slash).ends_with("Microsoft.NETCore.App");
  return is_shared ? fmt::format(".NET {}", folder.substr(slash + 1)) : ".NET";
}

class Dotnet final : public Runtime {
 public:
  Dotnet(const RuntimeContext& context, const symbols::MappedCode& library)
      : context_(context),
        library_(library),
        methods_(context),
        objects_(*context.process),
        threads_(context, library, objects_),
        pipe_(context.process, context.options) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    ++round_;
    news_ = pipe_.take_news();
    lost_events_ += news_.lost;
    for (const Event& event : std::exchange(news_.events, {})) {
      methods_.add(event, news_.listening_since);
      activity_.add(event);
    }
    if (const Time now = attach::Clock::now(); now >= next_sweep_) {
      methods_.forget_before(now - 15s);
      blocks_.forget_before(now - 15s);
      next_sweep_ = now + 1s;
    }
    space.find_module([&](Module& module) {
      if (seen_.insert(module.id()).second && belongs_to_runtime(module))
        module.set_kind(symbols::CodeKind::runtime);
      if (module.file_name() == "libclrjit.so") compiler_ = module.id();
      return false;
    });
    return space.still_has(library_);
  }

  void stop() override { pipe_.stop(); }
  Time known_until() const override { return news_.known_until; }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    if (!frames.empty() && handles_fault(frames.back())) cursor.was_interrupted = true;
    if (!cursor.is_in_generated_code()) return std::nullopt;
    const Frame frame = {symbols::anonymous_code, cursor.place()};
    if (CodeBlock* block = block_at(cursor)) return step_over(frame, block->place_of(cursor), cursor, frames);
    if (!stub_) stub_ = context_.add_method(symbols::stub_naming());
    return step_over_stub(*context_.process, context_.frame_in(*stub_), cursor, frames);
  }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    state.activity = Activity::none;
    bool has_managed = false;
    for (std::size_t index = 0; index < sample.frames.size(); ++index) {
      Frame& frame = sample.frames[index];
      if (frame.code == compiler_ && !has_managed) state.activity = Activity::jit;
      if (frame.code == symbols::anonymous_code && !name(frame, sample)) {
        sample.frames.resize(index + 1);
        sample.end = WalkEnd::unknown_code;
      }
      has_managed = has_managed || context_.modules[frame.code].holds_managed_code();
    }
    if (has_managed) state.domain = methods_.domain();
    has_sampled_methods_ |= has_managed;
    if (!knows_collections()) return;
    state.knows_collections = true;
    if (sample.is_blocked) return;
    for (const Pause& pause : activity_.pauses_between(sample.sampled, sample.sampled))
      state.generation = pause.generation;
    if (sample.thread.thread_name == ".NET BGC") state.generation = 2;
    if (state.generation) state.activity = Activity::gc;
  }

  std::vector<Pause> pauses_between(Time start, Time end) const override {
    return activity_.pauses_between(start, end);
  }

  void list_thread_names(attach::ThreadNames& names) override { threads_.list_names(names); }
  void read_waits(const Look& look, RuntimeThreads& threads) override { threads_.read_waits(look, threads); }

  void add_to(RuntimeReport& report) override {
    report.names.insert(title_of(*library_.module));
    if (has_sampled_methods_) {
      report.hidden_inlining.insert(
          ".NET's inlined methods are hidden, and count for their callers; "
          "DOTNET_JitNoInline=1 shows those in JIT code, but only in .NET 10");
    }
    report.knows_collections |= knows_collections();
    report.has_events |= news_.listening_since != Time::max();
    report.lost_events += std::exchange(lost_events_, 0);
    activity_.add_to(report);
    threads_.add_to(report);
    if (news_.lacks_rundown) {
      report.problems.emplace(
          fmt::format(
              "process {} has an assembly that can be unloaded, and could crash if asked to list its methods; "
              "those compiled earlier have no tiers or lines, and no names unless they are from a file",
              context_.process->id()),
          "methods that are compiled during a recording have their names and tiers");
    }
    if (!news_.failure) return;
    report.problems.emplace(fmt::format("process {} is named from its memory, with no tiers, lines or events: {}",
                                        context_.process->id(), news_.failure->what()),
                            news_.failure->remedy());
  }

 private:
  // The program is `dotnet`, or a copy of the launcher with the name of an assembly beside it.
  bool belongs_to_runtime(const Module& module) const {
    const std::string_view name = module.file_name();
    if (module.is_program()) return name == "dotnet" || context_.process->open_own_file(module.path() + ".dll");
    return name.starts_with("libclr") || name.starts_with("libSystem.") || name == "libhostfxr.so" ||
           name == "libhostpolicy.so";
  }

  // For a fault in managed code, the runtime forges a frame of its CallSignalHandlerWrapper, whose return address
  // is the instruction that faulted. That function is: push %rbp; call signal_handler_worker; pop %rbp; ret
  bool handles_fault(const Frame& frame) const {
    if (frame.code != library_.module->id()) return false;
    const attach::Bytes code = symbols::slice(library_.module->code_at(frame.offset - 5), 0, 8);
    return !code.empty() && code[0] == 0x55 && code[1] == 0xe8 && code[6] == 0x5d && code[7] == 0xc3;
  }

  bool knows_collections() const {
    return context_.options.collections && !context_.options.is_one_look && news_.listening_since != Time::max();
  }

  void read_name(CodeBlock& block) {
    auto method = objects_.read_method(block.method_id());
    if (!method) return;
    block.named = context_.add_method(std::move(method->naming));
    block.is_collectible = method->is_collectible;
    // An assembly that has been unloaded since the sample may have had its place.
    if (method->is_collectible && !context_.options.is_one_look) block.named_since = attach::Clock::now();
  }

  // The same code, header and MethodDesc may be those of another assembly by now.
  bool has_same_name(const CodeBlock& block) {
    if (!block.is_collectible) return true;
    auto method = objects_.read_method(block.method_id());
    return method ? context_.add_method(std::move(method->naming)) == block.named : !context_.process->is_alive();
  }

  CodeBlock* block_at(const Cursor& cursor) {
    constexpr std::size_t most_blocks = 100'000;
    const std::uint64_t address = cursor.place();
    Time since = Time::min();
    if (auto* entry = blocks_.latest(address)) {
      CodeBlock& block = *entry->code;
      if (block.is_permanent || std::exchange(block.checked_in_round, round_) == round_) return &block;
      if (block.is_still_there(*context_.process) && has_same_name(block)) {
        // Its file may not have been found the first time.
        if (!block.named && (news_.failure || news_.lacks_rundown)) read_name(block);
        return &block;
      }
      blocks_.retire(symbols::AddressRange(*entry), since = attach::Clock::now());
    }
    std::unique_ptr<CodeBlock> block = CodeBlock::around(*context_.process, cursor.space, address);
    if (!block) return nullptr;
    block->checked_in_round = round_;
    // Now, since the process may be gone when it turns out that no event names it.
    read_name(*block);
    if (blocks_.size() >= most_blocks) blocks_.drop_if([](const auto&) { return true; });
    const symbols::AddressRange range = block->code();
    return blocks_.add(range, since, std::move(block)).code.get();
  }

  // Without a rundown, no event tells of a module that was loaded earlier.
  void describe_from_memory(MethodLog::LoadedModule& module, const CodeBlock& block, Time time) {
    if (!news_.lacks_rundown || !module.assembly->name.empty() || !block.named || time < block.named_since) return;
    const symbols::JitModule& jit = context_.modules.jit();
    const auto& origin = jit.method_at(jit.address_of(*block.named, 0)).origin;
    if (origin.assembly.empty()) return;
    *module.assembly = {origin.assembly, block.is_collectible};
    module.path = origin.path;
  }

  // False if other code took its place before the walk, which then went by the wrong rules.
  bool name(Frame& frame, const WalkedSample& sample) {
    const std::uint64_t address = frame.offset;
    const auto* walked = blocks_.find(address, sample.walked);
    CodeBlock* block = walked != nullptr ? walked->code.get() : nullptr;
    MethodLog::Entry* method = methods_.find(address, sample.sampled);
    const MethodLog::Entry* successor = methods_.find(address, sample.walked);
    const bool was_replaced = successor != nullptr && successor != method && successor->since > sample.sampled &&
                              successor->since != news_.listening_since;
    // They differ if events were lost.
    const bool agree =
        method != nullptr &&
        (block == nullptr || (method->start == walked->start && method->code.id == block->method_id()));
    if (method != nullptr && (agree || was_replaced)) {
      if (agree && block != nullptr) describe_from_memory(*method->code.module, *block, sample.sampled);
      frame = methods_.frame_in(*method, address);
      if (agree && block != nullptr) block->is_permanent = !method->code.may_be_unloaded();
    } else if (block != nullptr && block->named && !was_replaced &&
               std::max(walked->since, block->named_since) <= sample.sampled) {
      frame = context_.frame_in(*block->named);
    }
    return !was_replaced;
  }

  const RuntimeContext& context_;
  symbols::MappedCode library_;
  std::set<symbols::ModuleId> seen_;
  std::optional<symbols::ModuleId> compiler_;
  std::optional<symbols::JitModule::MethodId> stub_;
  symbols::CodeTable<std::unique_ptr<CodeBlock>> blocks_;
  std::uint64_t round_ = 0;
  bool has_sampled_methods_ = false;
  Time next_sweep_;
  MethodLog methods_;
  ActivityLog activity_;
  RuntimeObjects objects_;
  dotnet::Threads threads_;
  EventPipe::News news_;
  std::uint64_t lost_events_ = 0;
  EventPipe pipe_;
};

}  // namespace

std::unique_ptr<Runtime> detect_dotnet(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* library = space.find_module([](Module& module) {
    // A program that was published as one file has the runtime inside it.
    return module.file_name() == "libcoreclr.so" || (module.is_program() && module.exported("DotNetRuntimeInfo"));
  });
  if (library == nullptr) return nullptr;
  library->module->set_kind(symbols::CodeKind::runtime);
  return std::make_unique<Dotnet>(context, *library);
}

}  // namespace sampler::unwind

// A .NET program before it has loaded its runtime, which it may never do, or while it is too young to be read.
#include "unwind/runtimes/dotnet/launcher.h"

#include "unwind/runtimes/activities.h"
#include "unwind/runtimes/runtime.h"

namespace sampler::unwind {
namespace {

// Once the runtime is there, and can be read, it marks all frames itself.
bool is_taken_over(const RuntimeContext& context, const symbols::AddressSpace& space) {
  return context.process->can_be_read() && space.find_module(dotnet::holds_runtime) != nullptr;
}

bool starts_runtime(symbols::Module& module) {
  return dotnet::is_launcher(module) || (module.is_program() && dotnet::holds_runtime(module));
}

class Launcher final : public Runtime {
 public:
  Launcher(const RuntimeContext& context, const symbols::MappedCode& code) : context_(context), code_(code) {}

  bool catch_up(const symbols::AddressSpace& space) override {
    if (!space.still_has(code_)) return false;
    space.find_module([&](symbols::Module& module) {
      if (!own_.contains(module.id()) && dotnet::belongs_to_runtime(module)) {
        own_.insert(module.id());
        module.set_kind(symbols::CodeKind::runtime);
      }
      return false;
    });
    return !is_taken_over(context_, space);
  }

  std::optional<Step> step(Cursor& /*cursor*/, Frames& /*frames*/) override { return std::nullopt; }

  void resolve(const WalkedSample& sample, RuntimeState& state) override {
    const auto is_own = [&](const Frame& frame) { return own_.contains(frame.code); };
    // The runtime, once it is there, has judged the sample before this.
    if (state.activity || std::ranges::none_of(sample.frames, is_own)) return;
    const bool is_main = sample.thread.thread_id == sample.thread.process_id;
    state.activity =
        mark_activities(sample.frames, is_main ? Activity::loading : Activity::none, [&](std::size_t index) {
          return CodeRole{is_own(sample.frames[index]) ? CodeRole::runtime : CodeRole::foreign};
        });
  }

  void add_to(RuntimeReport& /*report*/) override {}

 private:
  const RuntimeContext& context_;
  symbols::MappedCode code_;
  std::set<symbols::ModuleId> own_;
};

}  // namespace

bool dotnet::is_launcher(const symbols::Module& module) {
  constexpr std::size_t most_of_launcher = 256U << 10;
  const std::string_view name = module.file_name();
  if (!module.is_program()) return name == "libhostfxr.so" || name == "libhostpolicy.so";
  const attach::Bytes bytes = module.section(".rodata");
  const std::string_view texts(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return name == "dotnet" || (texts.size() <= most_of_launcher &&
                              texts.find("is not bound to a managed DLL") != std::string_view::npos);
}

bool dotnet::belongs_to_runtime(symbols::Module& module) {
  const std::string_view name = module.file_name();
  return name.starts_with("libclr") || name.starts_with("libSystem.") || name == "libcoreclrtraceptprovider.so" ||
         is_launcher(module) || holds_runtime(module);
}

bool dotnet::holds_runtime(symbols::Module& module) {
  return module.file_name() == "libcoreclr.so" || (module.is_program() && module.exported("DotNetRuntimeInfo"));
}

std::unique_ptr<Runtime> detect_dotnet_launcher(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* code = is_taken_over(context, space) ? nullptr : space.find_module(starts_runtime);
  return code != nullptr ? std::make_unique<Launcher>(context, *code) : nullptr;
}

}  // namespace sampler::unwind

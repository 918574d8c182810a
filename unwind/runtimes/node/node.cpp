// V8 in Node, which is only ever read.
#include <fmt/core.h>

#include "symbols/byte_reader.h"
#include "unwind/runtimes/interpreter.h"
#include "unwind/runtimes/node/stepper.h"

namespace sampler::unwind {
namespace node {
namespace {

constexpr std::string_view major_version = "_ZN2v88internal7Version6major_E";
constexpr std::string_view minor_version = "_ZN2v88internal7Version6minor_E";
constexpr std::string_view wasm_state = "_ZN2v88internal4wasm12_GLOBAL__N_117global_wasm_stateE";

class Node final : public Interpreter {
 public:
  Node(const RuntimeContext& context, const symbols::MappedCode& engine)
      : Interpreter(context), engine_(engine.module) {
    // From the file, where one that is 0 has no bytes.
    const auto value_of = [&](std::uint64_t address) {
      return symbols::ByteReader(engine.module->code_at(address)).read<std::int32_t>();
    };
    const auto version = [&](std::string_view name) {
      return value_of(engine.module->exported(name).value_or(symbols::AddressRange()).start);
    };
    Constants constants;
    for (const auto& [name, address] : engine.module->variables("v8dbg_"))
      constants.emplace(name, value_of(address));
    name_ = fmt::format("V8 {}.{}", version(major_version), version(minor_version));
    auto layout = make_layout(version(major_version) % 1000, version(minor_version) % 100, constants);
    if (!layout) return;
    layout->collections = CollectionCounter::find(*engine.module);
    counts_collections_ = layout->collections.has_value();
    for (const auto& [rest, address] : engine.module->variables(wasm_state))
      layout->wasm.state = engine.bias + address;
    stepper_.emplace(context, *engine.module, *layout);
    reader_ = std::make_shared<FrameReader>(*layout);
    read_with(reader_);
  }

  bool catch_up(const symbols::AddressSpace& space) override {
    if (stepper_) stepper_->start_round();
    if (reader_) reader_->deoptimiser.follow(*engine_, stepper_->some_builtin(), space);
    // Not by its address: V8 maps its builtins a second time, and may unmap those.
    return space.find_module([&](const symbols::Module& module) { return &module == engine_; }) != nullptr;
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    return stepper_ ? stepper_->step(cursor, notes_in(cursor.notes), frames) : std::nullopt;
  }

  void end(Cursor& cursor, Frames& /*frames*/, WalkEnd& /*end*/) override { count_walk(cursor.wants_stop); }

  void resolve(const WalkedSample& /*sample*/, RuntimeState& /*state*/) override {}

 private:
  Description describe() const override {
    return {.name = name_,
            .shown =
                "JavaScript functions of every tier with their scripts and lines, inlined ones, builtins and "
                "WebAssembly",
            .if_unknown = "JavaScript has names only from a perf map",
            .known = "Node 20, 22 and 24 are read; start others with --perf-basic-prof",
            .without_stops = "JavaScript has no names: what is not optimised can be read only by BPF or in a stop"};
  }

  void add_more_to(RuntimeReport& report) override {
    if (stepper_->has_hidden_inlining()) {
      report.hidden_inlining.insert(
          "functions that Maglev has inlined are hidden, and count for their callers; node --no-maglev-inlining "
          "shows them");
    }
    if (!counts_collections_) {
      report.problems.emplace(
          "the collections of this build of " + name_ +
              " cannot be counted, so a function that is freed just after a sample may have its successor's name",
          "if it is stripped, use a build that is not");
    }
  }

  symbols::Module* engine_;
  std::shared_ptr<FrameReader> reader_;
  std::string name_;
  std::optional<Stepper> stepper_;
  bool counts_collections_ = false;
};

}  // namespace
}  // namespace node

std::unique_ptr<Runtime> detect_node(const RuntimeContext& context, const symbols::AddressSpace& space) {
  const symbols::MappedCode* engine = claim_module(space, [](symbols::Module& module) {
    return (module.is_program() || module.file_name().starts_with("libnode")) &&
           module.exported(node::major_version);
  });
  if (engine == nullptr) return nullptr;
  // Its variables lie beside the whole of its code, and not beside the second mapping of its builtins.
  for (const symbols::MappedCode& code : space.code()) {
    if (code.module == engine->module && code.end - code.start > engine->end - engine->start) engine = &code;
  }
  return std::make_unique<node::Node>(context, *engine);
}

}  // namespace sampler::unwind

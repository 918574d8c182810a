// V8 in Node, which is only ever read.
#include <fmt/core.h>

#include "symbols/byte_reader.h"
#include "unwind/runtimes/node/stepper.h"

namespace sampler::unwind {
namespace {

using namespace node;

constexpr std::string_view major_version = "_ZN2v88internal7Version6major_E";
constexpr std::string_view minor_version = "_ZN2v88internal7Version6minor_E";

class Node final : public Runtime {
 public:
  Node(const Host& host, const symbols::MappedCode& engine) : host_(host), engine_(engine.module) {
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
    stepper_.emplace(host, *engine.module, *layout);
    host.process->held_readers().add(reader_ = std::make_shared<FrameReader>(*layout));
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() override { stop(); }

  bool catch_up(const symbols::AddressSpace& space) override {
    if (stepper_) stepper_->start_round();
    // Not by its address: V8 maps its builtins a second time, and may unmap those.
    return space.find_module([&](const symbols::Module& module) { return &module == engine_; }) != nullptr;
  }

  void stop() override {
    if (reader_) host_.process->held_readers().remove(reader_.get());
  }

  std::optional<Step> step(Cursor& cursor, Frames& frames) override {
    return stepper_ ? stepper_->step(cursor, attach::notes_by(reader_.get(), cursor.notes), frames) : std::nullopt;
  }

  void end(Cursor& cursor, Frames& /*frames*/, WalkEnd& /*end*/) override {
    ++(cursor.wants_stop ? unheld_walks_ : other_walks_);
  }

  void resolve(const Moment& /*moment*/, RuntimeState& /*state*/) override {}

  void add_to(RuntimeReport& report) override {
    report.names.insert(name_);
    if (!stepper_) {
      report.problems.emplace(
          name_ + " is not a version or build that is known, so JavaScript has names only from a perf map",
          "Node 20, 22 and 24 are read; start others with --perf-basic-prof");
      return;
    }
    report.shown.insert(
        "JavaScript functions of every tier with their scripts and lines, inlined ones, and builtins");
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
    if (unheld_walks_ > 100 + other_walks_ / 10) {
      report.problems.emplace(
          "some JavaScript has no names: what is not optimised can be read only while its thread is stopped",
          "the perf engine makes no stops, and the others none of a thread that is listed as `Not held`");
    }
  }

 private:
  const Host& host_;
  const symbols::Module* engine_;
  std::string name_;
  std::optional<Stepper> stepper_;
  std::shared_ptr<FrameReader> reader_;
  bool counts_collections_ = false;
  std::uint64_t unheld_walks_ = 0;
  std::uint64_t other_walks_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> detect_node(const Host& host, const symbols::AddressSpace& space) {
  const symbols::MappedCode* engine = space.find_module([](symbols::Module& module) {
    return (module.is_program() || module.file_name().starts_with("libnode")) && module.exported(major_version);
  });
  if (engine == nullptr) return nullptr;
  engine->module->set_kind(symbols::CodeKind::runtime);
  return std::make_unique<Node>(host, *engine);
}

}  // namespace sampler::unwind

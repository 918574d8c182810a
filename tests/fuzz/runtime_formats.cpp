#include "tests/fuzz/runtime_formats.h"

#include "cli/recorder/trace_import.h"
#include "output/base/error.h"
#include "symbols/clr/compiler_records.h"
#include "symbols/clr/mono_symbols.h"
#include "symbols/clr/portable_pdb.h"
#include "symbols/clr/precompiled_module.h"
#include "symbols/module_names.h"
#include "symbols/module_set.h"
#include "symbols/pe/native_pe_module.h"
#include "symbols/pe/pdb_file.h"
#include "symbols/pe/pe_symbols.h"
#include "tests/fuzz/fake_process.h"
#include "unwind/runtimes/dotnet/collection_log.h"
#include "unwind/runtimes/dotnet/method_log.h"
#include "unwind/runtimes/jit_maps/followed_map.h"

namespace sampler::test {
namespace {

using attach::Bytes;
using attach::Time;

class FileInPieces final : public attach::GrowingFile {
 public:
  explicit FileInPieces(Bytes bytes) : rest_(bytes) {}
  bool was_rewritten() override { return false; }
  bool read_more(std::string& into) override {
    const Bytes piece = symbols::slice(rest_, 0, std::min<std::size_t>(rest_.size(), 37));
    into.append(piece.begin(), piece.end());
    rest_ = rest_.subspan(piece.size());
    return !piece.empty();
  }

 private:
  Bytes rest_;
};

void use_map(Bytes file, unwind::FollowedMap::MakeReader make_reader) {
  unwind::FollowedMap map(std::make_unique<FileInPieces>(file), make_reader);
  map.catch_up({});
  std::string pending(file.begin(), file.end());
  make_reader()->read(pending, [&](const symbols::JitRecord& record) {
    map.find(record.start, record.time.value_or(Time()));
    if (!record.details) return;
    for (const auto& line : record.details->lines) {
      if (line.file >= record.details->files.size()) throw std::logic_error("a line has no file");
    }
  });
}

}  // namespace

void use_nettrace(Bytes stream) {
  using namespace unwind::dotnet;
  symbols::ModuleSet modules(std::vector<std::string>{});
  const unwind::RuntimeContext context = {std::make_shared<FakeProcess>(Bytes()), modules};
  MethodLog methods(context);
  CollectionLog activity;
  std::vector<std::uint8_t> pending(stream.begin(), stream.end());
  NettraceReader().read(pending, [&](const Event& event) {
    methods.add(event, Time());
    activity.add(event);
    activity.pauses_between(Time(), event.time);
    const auto start = symbols::ByteReader(event.payload, 16).read<std::uint64_t>();
    if (auto* entry = methods.find(start, event.time)) modules.jit().name(methods.frame_in(*entry, start).offset);
  });
  use_etl(stream);
}

void use_jitdump(Bytes file) { use_map(file, symbols::jitdump_reader); }

void use_perf_map(Bytes file) { use_map(file, symbols::perf_map_reader); }

void use_pdb(Bytes file) {
  const symbols::PortablePdb pdb({file});
  symbols::SourceFrame source;
  for (std::uint32_t method = 0; method < 40; ++method) pdb.locate(method, 3 * method, source);
  const symbols::MonoSymbols mdb({file});
  for (std::uint32_t method = 0; method < 40; ++method) mdb.locate(method, 3 * method, source);
}

void use_compiler_record(Bytes bytes) {
  for (const unsigned version : {6, 8, 10}) {
    const auto record = symbols::read_compiler_record(bytes, version);
    if (!record) continue;
    symbols::CodeSource source = {
        std::vector<symbols::CodeSource::Method>(std::max<std::size_t>(record->calls.size(), 1)), record->places};
    for (std::size_t index = 0; index < record->calls.size(); ++index)
      source.methods[index].caller = record->calls[index].caller;
    for (std::uint32_t offset = 0; offset < 200; offset += 7) {
      std::vector<symbols::SourceFrame> frames(1);
      source(offset, frames);
    }
  }
}

void use_bundle(Bytes file) {
  const symbols::Bundle bundle({file}, "/absent/program");
  if (!bundle.entries().empty()) bundle.open(bundle.entries().back());
}

// Not `source_frames`: that is libdwarf's work.
void use_image(Bytes file) {
  symbols::build_id_of_pdb(file);
  const auto image = symbols::PeFile::open({file});
  if (!image) return;
  symbols::read_exports(*image);
  symbols::NativePeModule module(2, image, {"absent.exe"});
  unwind::RuleCache rules;
  for (const symbols::Segment& segment : module.code_segments()) {
    for (std::uint64_t step = 0; step < 16; ++step)
      rules.at(module, segment.start + (segment.end - segment.start) / 16 * step);
  }
}

void use_etl(Bytes file) try {
  cli::import_trace({reinterpret_cast<const char*>(file.data()), file.size()}, [](std::string_view) {});
} catch (const output::Error&) {
  return;
}

void use_assembly(Bytes file) {
  const auto image = symbols::PeFile::open({file});
  if (!image) return;
  const symbols::PdbSearch search = {"/absent.dll", [](const std::string&) { return attach::FileBytes(); }};
  const symbols::Assembly assembly(image);
  search.find(assembly);
  for (std::uint32_t method = 0; method < 40; ++method) {
    assembly.method_name(method);
    assembly.type_name(symbols::Metadata::type_def, assembly.owner_of(method));
  }
  symbols::PrecompiledModule module(2, image, search);
  unwind::RuleCache rules;
  for (const symbols::Segment& segment : module.code_segments()) {
    for (std::uint64_t step = 0; step < 32; ++step) {
      const std::uint64_t address = segment.start + (segment.end - segment.start) / 32 * step;
      rules.at(module, address);
      module.names()->name_managed(address);
    }
  }
}

}  // namespace sampler::test

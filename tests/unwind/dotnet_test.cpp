// The readers of .NET's formats, against what the runtime itself writes.
#include <random>

#include "symbols/clr/managed_names.h"
#include "symbols/clr/precompiled_module.h"
#include "symbols/module_names.h"
#include "tests/support/catch.h"
#include "tests/support/managed.h"
#include "unwind/runtimes/dotnet/nettrace.h"

namespace sampler::test {
namespace {

using unwind::dotnet::Event;

struct Trace {
  std::string stream;
  std::string library;  // System.Private.CoreLib.dll
  std::uint64_t base = 0;
};

Trace trace_of(const std::string& runtime) {
  const Scratch folder;
  Target target(Words{"env", "DOTNET_EnableEventPipe=1", "DOTNET_EventPipeOutputPath=" + folder / "trace",
                      "DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x20019:5"} +
                managed_target(runtime, "mix"));
  Trace trace;
  std::uint64_t last_start = 0;
  for (const std::string& line : split(read_file("/proc/" + target.pid() + "/maps"), '\n')) {
    if (!line.ends_with("/System.Private.CoreLib.dll")) continue;
    const Words fields = split(line, ' ');
    // Its headers are mapped right before its code.
    if (fields[1][2] == 'x' && trace.base == 0) trace = {"", fields.back(), last_start};
    last_start = std::stoull(fields[0], nullptr, 16);
  }
  target.finish();
  trace.stream = read_file(folder / "trace");
  return trace;
}

std::vector<Event> events_of(const std::string& stream, std::size_t largest_piece) {
  std::mt19937 random(1);
  unwind::dotnet::NettraceReader reader;
  std::vector<std::uint8_t> pending;
  std::vector<Event> events;
  for (std::size_t at = 0; at < stream.size();) {
    const std::string piece = stream.substr(at, 1 + random() % largest_piece);
    at += piece.size();
    pending.insert(pending.end(), piece.begin(), piece.end());
    reader.read(pending, [&](Event event) { events.push_back(std::move(event)); });
  }
  CHECK(!reader.is_damaged());
  CHECK(reader.take_lost() == 0);
  return events;
}

TEST_CASE("an event stream reads the same in pieces of any size") {
  const std::string stream = trace_of(GENERATE("dotnet-8", "dotnet-10")).stream;
  const std::vector<Event> whole = events_of(stream, 1U << 30);
  CHECK(whole.size() > 500);
  CHECK(std::ranges::equal(whole, events_of(stream, 100), [](const Event& a, const Event& b) {
    return a.id == b.id && a.time == b.time && a.thread == b.thread && a.payload == b.payload;
  }));
}

std::string without_arguments(const std::string& type) { return type.substr(0, type.find('[')); }

TEST_CASE("precompiled methods have the names that the runtime gives them") {
  const Trace trace = trace_of(GENERATE("dotnet-8", "dotnet-10"));
  symbols::PrecompiledModule module(2, symbols::PeFile::open(attach::open_file(trace.library)),
                                    {trace.library, [](const std::string&) { return attach::FileBytes(); }});
  int compared = 0;
  for (const Event& event : events_of(trace.stream, 1U << 30)) {
    if (event.id != Event::in_rundown + 144) continue;
    symbols::ByteReader reader(event.payload);
    const std::uint64_t address = reader.read<std::array<std::uint64_t, 3>>()[2] - trace.base;
    const auto [size, token, flags] = reader.read<std::array<std::uint32_t, 3>>();
    if ((flags & 8) != 0 || address >= module.code_segments().back().end) continue;
    const std::string type = attach::read_utf16(reader);
    const std::string expected = without_arguments(type) + "::" + attach::read_utf16(reader);
    for (const std::uint64_t place : {address, address + size - 1}) {
      const std::string name = module.names()->name_managed(place).value().frames.at(0).system_name;
      CHECK(without_arguments(name.substr(0, name.rfind("::"))) + name.substr(name.rfind("::")) == expected);
    }
    ++compared;
  }
  CHECK(compared > 300);
}

TEST_CASE("what a compiler has generated is named as in the source") {
  const auto name_of = [](std::string_view type, std::string_view method) {
    symbols::SourceFrame source;
    symbols::Origin origin;
    symbols::name_method(type, method, source, origin);
    CHECK(source.system_name == std::string(type) + "::" + std::string(method));
    return source.name;
  };
  CHECK(name_of("Service+<Quote>d__9", "MoveNext") == "Service.Quote");
  CHECK(name_of("Service+<Prices>d__2", "System.IDisposable.Dispose") ==
        "Service.Prices.{state machine}.System.IDisposable.Dispose");
  CHECK(name_of("Service+<>c", "<Main>b__9_2") == "Service.Main.{lambda#3}");
  CHECK(name_of("Service+<>c", ".cctor") == "Service.{closure}..cctor");
  CHECK(name_of("Service+<>c__DisplayClass3_0+<<Main>b__0>d", "MoveNext") == "Service.Main.{lambda#1}");
  CHECK(name_of("Service", "<Main>g__Check|2_0") == "Service.Main.Check");
  CHECK(name_of("Program+<<Main>$>d__0", "MoveNext") == "Program.Main");
  CHECK(name_of("Program+<<<Main>$>g__Load|0_1>d", "MoveNext") == "Program.Main.Load");
  CHECK(name_of("Cart`1+<Each>d__3[System.Int32]", "MoveNext") == "Cart<int>.Each");
  CHECK(name_of("Cart+<Each>d__3`1[System.Int32]", "MoveNext") == "Cart.Each");
  CHECK(name_of("Service+<Quote>c__async0", "MoveNext") == "Service.Quote");
  CHECK(name_of("Service+<Main>c__AnonStorey1", "<>m__A") == "Service.Main.{lambda#11}");
  CHECK(name_of("<Module>", ".cctor") == "<Module>..cctor");
  CHECK(name_of("Interop+<Read", "<") == "Interop.<Read.<");
  CHECK(symbols::display_type("Box`1[Service+<Quote>d__9]") == "Box<Service.Quote.{state machine}>");
}

TEST_CASE("events that the runtime has dropped are counted") {
  const Scratch folder;
  Target target(Words{"env", "DOTNET_EnableEventPipe=1", "DOTNET_EventPipeOutputPath=" + folder / "trace",
                      "DOTNET_EventPipeCircularMB=1", "DOTNET_EventPipeOutputStreaming=0",
                      "DOTNET_EventPipeRundown=0",
                      "DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x8000:2"} +
                managed_target("dotnet-10", "throw"));
  target.signal(SIGUSR1);
  wait_until("it has thrown", [&] { return std::ranges::count(target.out(), '\n') == 2; });
  target.finish();
  const std::string stream = read_file(folder / "trace");
  unwind::dotnet::NettraceReader reader;
  std::uint64_t thrown = 0;
  reader.read_from({reinterpret_cast<const std::uint8_t*>(stream.data()), stream.size()},
                   [&](const Event& event) { thrown += event.id == 80 ? 1 : 0; });
  CHECK(thrown < 20'000);
  // The event that describes the process comes last, and finds no room either.
  CHECK(thrown + reader.take_lost() == 40'001);
}

TEST_CASE("managed types are shown as C# writes them") {
  using symbols::display_type;
  CHECK(display_type("Shop.Cart") == "Shop.Cart");
  CHECK(display_type("Shop.Cart+Line") == "Shop.Cart.Line");
  CHECK(display_type("Shop.Map`2") == "Shop.Map<,>");
  CHECK(display_type("Shop.Map`2[System.__Canon,System.Int32]") == "Shop.Map<__Canon, int>");
  CHECK(display_type("List`1[Shop.Pair`2[System.Byte,System.Char[]]]") == "List<Shop.Pair<byte, char[]>>");
}

}  // namespace
}  // namespace sampler::test

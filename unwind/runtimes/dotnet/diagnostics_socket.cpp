#include "unwind/runtimes/dotnet/diagnostics_socket.h"

#include <fmt/core.h>

#include "attach/base/error.h"
#include "unwind/runtimes/dotnet/nettrace.h"

namespace sampler::unwind::dotnet {
namespace {

using attach::Error;
using Message = std::vector<std::uint8_t>;

constexpr std::uint8_t event_pipe_commands = 2;
enum Command : std::uint8_t { stop_tracing = 1, collect_tracing_2 = 3, collect_tracing_4 = 5 };

struct MessageHeader {
  std::array<char, 14> magic = {"DOTNET_IPC_V1"};
  std::uint16_t size = 0;
  std::uint8_t command_set = event_pipe_commands;
  std::uint8_t command = 0;
  std::uint16_t reserved = 0;
};

template <typename... Value>
void append(Message& message, const Value&... values) {
  (message.insert(message.end(), reinterpret_cast<const std::uint8_t*>(&values),
                  reinterpret_cast<const std::uint8_t*>(&values) + sizeof values),
   ...);
}

// The runtime takes only what it needs of that. It sends nothing of a rundown until all is in the buffer.
std::uint32_t buffer_megabytes_for(const DiagnosticsSocket::Subscription& subscription,
                                   const attach::Process& process) {
  if (subscription.rundown == DiagnosticsSocket::Rundown::none) return subscription.has_stacks ? 64 : 32;
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>((process.spare_memory() >> 20) / 8, 32, 256));
}

// The newer command (.NET 9) can leave out the stack of each event, and parts of a rundown.
Message request_for(const DiagnosticsSocket::Subscription& subscription, Command command,
                    std::uint32_t buffer_megabytes) {
  constexpr std::uint32_t nettrace_format = 1;
  constexpr std::array<std::uint64_t, 3> rundown_keywords = {0, 0x118, 0x20118};
  Message message;
  append(message, buffer_megabytes, nettrace_format);
  if (command == collect_tracing_4) {
    append(message, rundown_keywords.at(static_cast<std::size_t>(subscription.rundown)), subscription.has_stacks);
  } else {
    append(message, subscription.rundown != DiagnosticsSocket::Rundown::none);
  }
  // A session needs some provider, and no keyword at all would mean every one.
  const std::string_view provider = subscription.keywords != 0 ? runtime_provider : "sampler";
  append(message, std::uint32_t{1}, subscription.keywords, subscription.level,
         static_cast<std::uint32_t>(provider.size() + 1));
  for (const char letter : provider) append(message, static_cast<std::uint16_t>(letter));
  append(message, std::uint16_t{0}, std::uint32_t{0});
  return message;
}

// Removes it from `received`. Success, and then a session's id or the number of the error.
std::pair<bool, std::uint64_t> read_answer(const attach::Connection& connection, Message& received,
                                           const DiagnosticsSocket::Wait& wait) {
  for (bool is_open = true;;) {
    symbols::ByteReader reader(received);
    const auto header = reader.read<MessageHeader>();
    const bool is_success = header.command == 0;
    const std::uint64_t value = is_success ? reader.read<std::uint64_t>() : reader.read<std::uint32_t>();
    if (reader.ok() && header.magic == MessageHeader().magic) {
      received.erase(received.begin(), received.begin() + static_cast<std::ptrdiff_t>(reader.offset()));
      return {is_success, value};
    }
    if (reader.ok())
      throw Error("its diagnostics socket answers in a form that is not known", "use a newer sampler");
    if (!is_open) throw DiagnosticsSocket::Closed();
    wait(connection);
    is_open = connection.receive(received);
  }
}

}  // namespace

// The kernel's list finds it in any TMPDIR. Processes in other containers may have the same id, and so the same
// name.
DiagnosticsSocket::DiagnosticsSocket(const attach::Process& process) : process_(process) {
  const std::string name = fmt::format("/dotnet-diagnostic-{}-", process.inner_id(process.id()));
  Error failure("its diagnostics socket is turned off",
                "start it with a TMPDIR that it may write to, and without DOTNET_EnableDiagnostics=0");
  for (const std::string& path : process.listening_paths()) {
    if (path.find(name) == std::string::npos) continue;
    try {
      process.connect(path);
      path_ = path;
      return;
    } catch (const Error& error) {
      failure = error;
    }
  }
  throw Error(failure);
}

std::unique_ptr<attach::Connection> DiagnosticsSocket::send(std::uint8_t command, const Message& payload) const {
  Message message;
  append(message, MessageHeader{.size = static_cast<std::uint16_t>(sizeof(MessageHeader) + payload.size()),
                                .command = command});
  message.insert(message.end(), payload.begin(), payload.end());
  auto connection = process_.connect(path_);
  if (!connection->send(message)) throw Closed();
  return connection;
}

DiagnosticsSocket::Stream DiagnosticsSocket::start(const Subscription& subscription, const Wait& wait) {
  constexpr std::uint64_t unknown_command = 0x80131385;
  const Command command = knows_newer_command_ ? collect_tracing_4 : collect_tracing_2;
  Stream stream = {0,
                   send(command, request_for(subscription, command, buffer_megabytes_for(subscription, process_)))};
  const auto [is_started, value] = read_answer(*stream.connection, stream.received, wait);
  stream.id = value;
  if (is_started) return stream;
  if (value == unknown_command && std::exchange(knows_newer_command_, false)) return start(subscription, wait);
  throw Error(fmt::format("its runtime refused to send events (error {:#x})", value),
              "end other tools that trace it, and try again");
}

std::unique_ptr<attach::Connection> DiagnosticsSocket::stop(std::uint64_t stream) const {
  Message payload;
  append(payload, stream);
  return send(stop_tracing, payload);
}

}  // namespace sampler::unwind::dotnet

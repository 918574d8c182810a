#include "cli/resolve/wait_names.h"

namespace sampler::cli {
namespace {

constexpr std::size_t most_objects = 1000;

}  // namespace

// A look-up reads the kernel's table of all sockets, so they are kept to a twentieth of the time.
std::string WaitNames::describe_socket(const std::string& link, const attach::Process& process) {
  using namespace std::chrono_literals;
  if (const auto known = sockets_.find(link); known != sockets_.end()) return known->second;
  const attach::Time start = attach::Clock::now();
  if (start < paid_until_) return "socket";
  if (sockets_.size() > most_objects) sockets_.clear();
  std::string text = process.describe_socket(link).value_or("socket");
  paid_until_ = std::max(paid_until_, start - 5s) + 20 * (attach::Clock::now() - start);
  return sockets_[link] = std::move(text);
}

std::string WaitNames::object_of(const attach::WaitInfo& wait_info, const attach::Process& process) {
  const std::string& link = wait_info.descriptor;
  if (link.starts_with("pipe:")) return "pipe";
  // The call's name says as much as "anon_inode:[eventpoll]".
  if (link.empty() || link.ends_with("[eventpoll]")) return {};
  const bool is_socket = link.starts_with("socket:");
  const bool is_full = named_.size() >= most_objects;
  std::string object = is_socket && (!is_full || sockets_.contains(link)) ? describe_socket(link, process) : link;
  if (is_full && !named_.contains(object)) return is_socket ? "socket" : "file";
  named_.insert(object);
  return object;
}

}  // namespace sampler::cli

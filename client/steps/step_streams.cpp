#include "client/steps/step_streams.h"

#include <fcntl.h>

namespace allot {
namespace {

constexpr std::chrono::seconds pause_after_failed_stream{30};

}  // namespace

void StepStreams::open(const std::string& node, const std::string& socket, Time now) {
  if (paths_.contains(node) || now < retry_at_[node]) {
    return;
  }
  auto process =
      StreamProcess::start(cluster_, {.task = task_, .node = node, .service = {api::ConnectToJob{.socket = socket}}});
  Fd copy{process ? ::fcntl(process->fd(), F_DUPFD_CLOEXEC, 0) : -1};
  if (!copy) {
    retry_at_[node] = now + pause_after_failed_stream;
    return;
  }
  Path& path = paths_[node];
  path.process.emplace(*std::move(process));
  path.socket.emplace(loop_, std::move(copy), [this, node, &path](std::string bytes) {
    path.is_heard = true;
    on_traffic_({.node = node, .bytes = std::move(bytes)});
  });
}

void StepStreams::close(const std::string& node) {
  if (const auto found = paths_.find(node); found != paths_.end() && found->second.is_heard) {
    found->second.is_quiet = true;
  }
}

bool StepStreams::send(const api::StepTraffic& traffic) {
  const auto found = paths_.find(traffic.node);
  if (found == paths_.end()) {
    return false;
  }
  Path& path = found->second;
  if (!path.socket || !path.is_heard || path.is_quiet) {
    return false;
  }
  path.socket->send(traffic.bytes);
  return true;
}

std::vector<std::string> StepStreams::take_losses(Time now) {
  std::vector<std::string> lost;
  for (const auto& [node, path] : paths_) {
    if (path.is_quiet || !path.socket || path.socket->has_failed()) {
      lost.push_back(node);
      retry_at_[node] = path.is_heard ? now : now + pause_after_failed_stream;
    }
  }
  for (const std::string& node : lost) {
    paths_.erase(node);
  }
  return lost;
}

}  // namespace allot

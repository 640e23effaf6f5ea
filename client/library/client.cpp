#include "client/library/client.h"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "common/system/stopwatch.h"

namespace allot {
namespace {

constexpr std::chrono::seconds usual_timeout{10};
constexpr std::chrono::seconds noticeable_absence{2};
constexpr std::chrono::milliseconds first_pause{10};
constexpr std::chrono::milliseconds longest_pause{500};

template <class... Cases>
bool holds_any(const auto& variant) {
  return (std::holds_alternative<Cases>(variant) || ...);
}

bool is_repeatable(const api::Request& request) {
  using namespace api;
  return holds_any<Submit, ListJobs, Await, Explain, ReadPayload, RenewLease, Finish, ResumeStep, DescribeCluster,
                   ListNodes, ListShares, ReadSite, Drain, Resume, IssueToken, ReadUsage, ReadEvents>(request.body);
}

// For how long an absent master is waited for.
Duration timeout_for(const api::Request& request) {
  const auto* waiting = std::get_if<api::Await>(&request.body);
  return std::max<Duration>(usual_timeout,
                            waiting == nullptr ? Duration{} : waiting->timeout.value_or(Duration::max()));
}

bool is_unasked(const api::Response& response) {
  return holds_any<api::StepTraffic, api::StepNodeBack, api::StepEnded>(response.body);
}

Error unknown_outcome(const api::Request& request, const Error& error) {
  const bool submits = std::holds_alternative<api::Submit>(request.body);
  return {.cause = fmt::format("lost the master before it answered, so {} ({})",
                               submits ? "the job may or may not have been submitted"
                                       : "the request may or may not have been carried out",
                               error.cause),
          .remedy = "once it is back, look with `allot status --all` before you try again",
          .fault = Fault::unavailable};
}

Result<std::string> frame_of(const api::Request& request) {
  std::string frame = encode(request);
  if (frame.size() > limits::message_bytes) {
    return fail({.cause = fmt::format("the request is larger than the limit of {} MB", limits::message_bytes >> 20U),
                 .remedy = "send it in several parts"});
  }
  return frame;
}

}  // namespace

Result<api::Response> Client::exchange(const api::Request& request) {
  const std::string frame = TRY(frame_of(request));
  if (!has_connected_) {
    TRY(connect());
  }
  const Duration longest_absence = persistent_ ? Duration::max() : timeout_for(request);
  std::optional<Stopwatch> since_lost;
  bool delivered = false;
  bool told = false;
  for (auto pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
    const Result<> connected = connect();
    delivered = delivered || connected.has_value();
    Result<api::Response> response = connected ? attempt(frame) : fail(connected.error());
    if (response || response.error().fault != Fault::unavailable) {
      return response;
    }
    const Duration absence = (since_lost ? *since_lost : since_lost.emplace()).elapsed();
    if (!is_repeatable(request) || absence > longest_absence) {
      const bool changes = !is_repeatable(request) || std::holds_alternative<api::Submit>(request.body);
      return fail(delivered && changes ? unknown_outcome(request, response.error()) : response.error());
    }
    if (absence > noticeable_absence && on_absence_ && !std::exchange(told, true)) {
      on_absence_();
    }
    std::this_thread::sleep_for(pause);
  }
}

void Client::ask_ahead(const api::Request& request) {
  if (socket_ && asked_ahead_.empty()) {
    asked_ahead_ = encode(request);
    std::ignore = socket_->send(asked_ahead_);  // a broken connection shows when the reply is read
  }
}

Result<api::Response> Client::attempt(const std::string& frame) {
  const std::string asked = std::exchange(asked_ahead_, {});
  if (!asked.empty()) {
    if (auto reply = await_reply(); asked == frame || !socket_) {
      return reply;
    }
  }
  socket_->queue(frame);
  return await_reply();
}

Result<api::Response> Client::await_reply() {
  while (true) {
    // A daemon that turns us away says why and hangs up, so there may be something to read after a failed write.
    const Result<> written = socket_->flush();
    while (std::optional<api::Response> response = TRY(read_response())) {
      if (is_unasked(*response)) {
        unasked_.push_back(std::move(*response));
      } else if (auto* error = std::get_if<Error>(&response->body)) {
        return fail(std::move(*error));
      } else {
        return std::move(*response);
      }
    }
    if (!written) {
      disconnect();
      return fail(written.error());
    }
    pollfd watched{.fd = fd(), .events = static_cast<short>(unsent_bytes() > 0 ? POLLIN | POLLOUT : POLLIN)};
    ::poll(&watched, 1, -1);
  }
}

Result<> Client::connect() {
  if (socket_) {
    return {};
  }
  Result<Fd> socket = connect_unix(directory_.client_socket());
  if (!socket) {
    return fail(explain_absence(socket.error()));
  }
  set_nonblocking(socket->get());
  socket_.emplace(std::move(*socket));
  has_connected_ = true;
  return {};
}

void Client::disconnect() {
  socket_.reset();
  asked_ahead_.clear();
}

Error Client::explain_absence(const Error& error) const {
  if (error.fault == Fault::denied) {
    return {.cause = fmt::format("the cluster in {} is another user's, and closed to you", directory_.path()),
            .remedy = "set ALLOT_DIR to a directory of your own",
            .fault = Fault::denied};
  }
  if (error.fault != Fault::unavailable) {
    return error;
  }
  if (const std::string host = directory_.master_host(); !host.empty() && host != host_name()) {
    return {.cause = fmt::format("the cluster in {} has its master on {}, and no worker runs on this host",
                                 directory_.path(), host),
            .remedy = fmt::format("work on {} (start it there with `allot up`), or `allot join --login` here", host),
            .fault = Fault::unavailable};
  }
  return {.cause = fmt::format("no cluster is running in {}", directory_.path()),
          .remedy = "start one with `allot up`",
          .fault = Fault::unavailable};
}

Result<> Client::send(const api::Request& request) {
  invariant(socket_.has_value(), "send() follows connect()");
  socket_->queue(TRY(frame_of(request)));
  return flush();
}

Result<> Client::flush() {
  Result<> written = socket_ ? socket_->flush() : Result<>{};
  if (!written) {
    disconnect();
  }
  return written;
}

Result<std::optional<api::Response>> Client::receive() {
  if (unasked_.empty()) {
    return socket_ ? read_response() : std::nullopt;
  }
  api::Response response = std::move(unasked_.front());
  unasked_.pop_front();
  return response;
}

Result<std::optional<api::Response>> Client::read_response() {
  const Result<std::optional<std::string>> frame = socket_->receive();
  if (frame && !*frame) {
    return std::nullopt;
  }
  Result<api::Response> response = frame ? decode<api::Response>(**frame) : fail(frame.error());
  if (!response) {
    disconnect();
    return fail(std::move(response).error());
  }
  return std::move(*response);
}

}  // namespace allot

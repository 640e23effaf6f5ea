#include "client/library/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "client/library/assumed_client.h"
#include "client/library/repeating.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"

namespace allot {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds{10};
constexpr Duration longest_pause = std::chrono::seconds{1};
// How often a silent master's client looks at its patience.
constexpr Duration silence_check_interval = std::chrono::milliseconds{100};

bool is_unasked(const api::Response& response) {
  return std::holds_alternative<api::StepTraffic>(response.body) ||
         std::holds_alternative<api::StepNodeBack>(response.body) ||
         std::holds_alternative<api::StepEnded>(response.body) || std::holds_alternative<api::JobNotice>(response.body);
}

// A daemon that answers so has done nothing about the request.
const Error* deferral_in(const api::Response& response) {
  const auto* error = std::get_if<Error>(&response.body);
  return error != nullptr && error->fault == Fault::unavailable ? error : nullptr;
}

// The events that came, within the time.
int poll_for(int fd, short events, Duration timeout) {
  pollfd watched{.fd = fd, .events = events};
  ::poll(&watched, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
  return watched.revents;
}

std::unexpected<Error> master_lost() {
  return fail(Error{.cause = "lost the master before it answered",
                    .remedy = "`allot doctor` says whether it is running",
                    .fault = Fault::unavailable});
}

}  // namespace

Result<std::string> Client::frame_of(const api::Request& request) const {
  std::string frame = token_.empty() ? encode(request) : encode(api::Request{.body = request.body, .token = token_});
  if (frame.size() > limits::message_bytes) {
    return fail({.cause = fmt::format("the request is larger than the limit of {} MB", limits::message_bytes >> 20U),
                 .remedy = "send it in several parts"});
  }
  return frame;
}

Result<api::Response> Client::exchange(const api::Request& request) {
  if (Client* assumed = AssumedClient::present(); assumed != nullptr && assumed != this) {
    return assumed->exchange(request);
  }
  const std::string frame = TRY(frame_of(request));
  Absence absence{patience_, limit_for(request)};
  bool in_doubt = false;
  bool deferred = false;
  while (true) {
    if (std::optional<api::Response> seen = std::exchange(deferred, false) ? glance(request, absence) : std::nullopt) {
      return *std::move(seen);
    }
    const Result<> ready = prepare(request, absence);
    if (adds_jobs(request) && !in_doubt && patience_.interrupted()) {
      return fail(unanswered(request, {.cause = "interrupted"}, false));
    }
    Result<api::Response> response = ready ? attempt(frame, absence) : fail(ready.error());
    const Error* why = response ? deferral_in(*response) : &response.error();
    if (why == nullptr || why->fault != Fault::unavailable || !expects_cluster_) {
      return response;
    }
    deferred = response.has_value();
    if (is_superseded()) {
      disconnect();
    }
    in_doubt = in_doubt || (ready && !response);
    if ((in_doubt && repeating_of(request) == Repeating::forbidden) || !absence.may_go_on(*why)) {
      return fail(unanswered(request, *why, in_doubt));
    }
    // It grows, since thousands of commands may be waiting.
    const Duration pause = std::clamp(absence.length() / 10, shortest_pause, longest_pause);
    std::this_thread::sleep_for(pause);
    absence.extend(pause);
  }
}

Duration Client::limit_for(const api::Request& request) const {
  const Duration asked = std::max(asked_wait(request), Duration{});
  return persistent_ || asked > Duration::max() - patience_.limit ? Duration::max() : asked + patience_.limit;
}

// A change goes only to a master that has just answered. Left in the socket of a stalled one, it would be carried out
// after its user had given up.
Result<> Client::prepare(const api::Request& request, Absence& absence) {
  if (socket_ && asked_ahead_.empty() && (poll_for(fd(), 0, {}) & POLLHUP) != 0) {
    disconnect();
  }
  TRY(connect());
  const bool renews = lease_ && !has_lease_;
  const bool has_answered = since_heard_ && since_heard_->elapsed() < patience_.probe_after;
  if (!renews && (has_answered || repeating_of(request) == Repeating::harmless)) {
    return {};
  }
  const api::Request first = renews ? api::Request{.body = api::RenewLease{.job = *lease_, .takes_notices = true}}
                                    : api::Request{.body = api::DescribeCluster{}};
  const api::Response response = TRY(attempt(encode(first), absence));
  // A lease is refused once its job has ended, which the request will find out.
  if (const auto* error = std::get_if<Error>(&response.body);
      error != nullptr && (!renews || error->fault == Fault::unavailable)) {
    return fail(*error);
  }
  has_lease_ = true;
  return {};
}

// A daemon that has no room for one more wait still says how things stand.
std::optional<api::Response> Client::glance(const api::Request& request, Absence& absence) {
  const Duration asked = asked_wait(request);
  if (asked == Duration{} || !prepare(request, absence)) {
    return std::nullopt;
  }
  Result<api::Response> response = attempt(frame_of(without_waiting(request)).value_or(""), absence);
  if (!response || deferral_in(*response) != nullptr || (!ends_wait(*response) && absence.length() < asked)) {
    return std::nullopt;
  }
  return *std::move(response);
}

void Client::hold_lease(JobId allocation) {
  lease_ = allocation;
  has_lease_ = socket_.has_value();
}

void Client::ask_ahead(const api::Request& request) {
  if (socket_ && asked_ahead_.empty()) {
    asked_ahead_ = frame_of(request).value_or("");
    std::ignore = socket_->send(asked_ahead_);  // a broken connection shows when the reply is read
  }
}

Result<api::Response> Client::attempt(const std::string& frame, Absence& absence) {
  const std::string asked = std::exchange(asked_ahead_, {});
  if (!asked.empty()) {
    if (auto reply = await_reply(absence); asked == frame || !reply) {
      return reply;
    }
  }
  socket_->queue(frame);
  return await_reply(absence);
}

Result<api::Response> Client::await_reply(Absence& absence) {
  for (Duration silence{};;) {
    // A daemon that turns us away says why and hangs up, so there may be something to read after a failed write.
    const Result<> written = socket_->flush();
    const bool was_probing = probing_;
    if (std::optional<api::Response> reply = TRY(read_reply())) {
      return *std::move(reply);
    }
    if (was_probing && !probing_) {
      absence.end();
      silence = {};
    }
    if (!written || (probing_ && (is_superseded() || !absence.may_go_on(explain_silence())))) {
      const auto why = written ? fail(explain_silence()) : master_lost();
      disconnect();
      return why;
    }
    if (!probing_ && silence >= patience_.probe_after) {
      socket_->queue(encode(api::Request{.body = api::DescribeCluster{}}));
      probing_ = true;
    }
    const Duration most = probing_ ? silence_check_interval : patience_.probe_after - silence;
    const Stopwatch polled;
    poll_for(fd(), static_cast<short>(unsent_bytes() > 0 ? POLLIN | POLLOUT : POLLIN), most);
    const Duration spent = std::min(polled.elapsed(), most);
    silence += spent;
    absence.extend(spent);
  }
}

Result<std::optional<api::Response>> Client::read_reply() {
  while (std::optional<api::Response> response = TRY(read_response())) {
    if (is_unasked(*response)) {
      unasked_.push_back(*std::move(response));
      continue;
    }
    if (const auto* error = std::get_if<Error>(&response->body); error != nullptr && probing_) {
      disconnect();  // it may be the probe's, and the request's own reply would then be taken for the next one's
      return fail(*error);
    }
    return response;
  }
  return std::nullopt;
}

Result<> Client::connect() {
  if (socket_) {
    return {};
  }
  const std::string path = dial_ ? "" : directory_.client_socket();
  Result<Fd> socket = dial_ ? dial_() : connect_unix(path, SOCK_NONBLOCK);
  expects_cluster_ = expects_cluster_ || socket || directory_.is_up();
  if (!socket) {
    return fail(dial_ ? socket.error() : explain_absence(socket.error()));
  }
  socket_.emplace(std::move(*socket));
  is_direct_ = path == directory_.master_socket();
  return {};
}

void Client::disconnect() {
  socket_.reset();
  asked_ahead_.clear();
  since_heard_.reset();
  probing_ = has_lease_ = is_direct_ = false;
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
  const std::string host = directory_.master_host();
  if (directory_.is_up() && (host == host_name() || !path_exists(directory_.relay_socket()))) {
    return {.cause = "the master is away",
            .remedy = "unless it is restarting, `allot up` by the cluster's owner starts it",
            .fault = Fault::unavailable};
  }
  if (directory_.is_up()) {
    return {.cause = "this host's worker, which is its way to the master, is away",
            .remedy = "unless it is restarting, `allot join` by its owner starts it",
            .fault = Fault::unavailable};
  }
  if (!host.empty() && host != host_name()) {
    return {.cause = fmt::format("the cluster in {} has its master on {}, and no worker runs on this host",
                                 directory_.path(), host),
            .remedy = fmt::format("work on {} (start it there with `allot up`), or `allot join --login` here", host),
            .fault = Fault::unavailable};
  }
  return {.cause = fmt::format("no cluster is running in {}", directory_.path()),
          .remedy = "start one with `allot up`",
          .fault = Fault::unavailable};
}

Error Client::explain_silence() const {
  if (dial_ || is_direct_) {
    return {.cause = "the master does not answer",
            .remedy = "see whether its process is stopped or its disk hangs",
            .fault = Fault::unavailable};
  }
  return {.cause = "the master does not answer through this host's worker",
          .remedy = "see whether either is stopped, or the network between them is cut",
          .fault = Fault::unavailable};
}

Result<> Client::probe() {
  probing_ = true;
  return send({.body = api::DescribeCluster{}});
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
    Result<std::optional<api::Response>> response = socket_ ? read_response() : std::nullopt;
    if (response && *response && probing_ && std::holds_alternative<Error>((*response)->body)) {
      probing_ = false;  // a refusal answers a probe too
      return read_response();
    }
    return response;
  }
  api::Response response = std::move(unasked_.front());
  unasked_.pop_front();
  return response;
}

Result<std::optional<api::Response>> Client::read_response() {
  while (true) {
    const Result<std::optional<std::string>> frame = socket_->receive();
    if (frame && !*frame) {
      return std::nullopt;
    }
    Result<api::Response> response = frame ? decode<api::Response>(**frame) : fail(frame.error());
    if (!response) {
      disconnect();
      return response.error().fault == Fault::unavailable ? master_lost() : fail(std::move(response).error());
    }
    since_heard_.emplace();
    if (!probing_ || !std::holds_alternative<api::ClusterInfo>(response->body)) {
      return std::move(*response);
    }
    probing_ = false;
  }
}

}  // namespace allot

#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "client/library/patience.h"
#include "common/local/cluster_directory.h"
#include "common/local/frame_socket.h"
#include "common/protocol/api.h"
#include "common/system/stopwatch.h"

namespace allot {

// The reply that a Request expects, or the error that came in its place.
template <class Request>
Result<typename Request::Reply> unpack_reply(Result<api::Response> response) {
  if (!response) {
    return fail(std::move(response).error());
  }
  if (auto* reply = std::get_if<typename Request::Reply>(&response->body)) {
    return std::move(*reply);
  }
  auto* error = std::get_if<Error>(&response->body);
  return error != nullptr ? fail(std::move(*error)) : fail("the master's answer does not fit the request");
}

// For a caller who may repeat a submission by itself. Empty: the submission gets a new key.
struct RepeatKey {
  std::string key;
  std::string fingerprint;  // see api::Submit
};

// A connection to a cluster, made on first use. For one thread.
//
// With no cluster to reach, a call fails at once as Fault::unavailable. If the master is only away, or silent, the call
// waits as its Patience says, and is repeated where that is safe. Its error then says what became of it.
class Client {
 public:
  explicit Client(ClusterDirectory directory = ClusterDirectory::locate()) : directory_(std::move(directory)) {}

  // For the gateway, which cannot reach the master's socket: `dial` gives a connection that does not block.
  explicit Client(std::function<Result<Fd>()> dial) : directory_(""), dial_(std::move(dial)), expects_cluster_(true) {}

  // Goes with every request from now on.
  void show_token(std::string token) { token_ = std::move(token); }

  template <class Request>
  Result<typename Request::Reply> call(Request request) {
    return unpack_reply<Request>(exchange(api::Request{.body = std::move(request)}));
  }

  // Asks now what the next call() will, so that the master works on it meanwhile. It must change nothing.
  void ask_ahead(const api::Request& request);

  // These three go in chunks when they are large, so that other clients are served in between.
  Result<api::Verdicts> call(api::Control request);
  Result<api::Awaited> call(api::Await request);
  // Validates the submission, and sends it under a key, so that a repeat cannot submit it twice.
  Result<api::Submitted> submit(Submission submission, bool check_only = false, const RepeatKey& repeat = {});

  Patience& patience() { return patience_; }
  // From now on, every request waits for the master for as long as it takes.
  void persist(bool persistent = true) { persistent_ = persistent; }
  [[nodiscard]] bool is_persistent() const { return persistent_; }
  // For a caller that knows of a cluster: even one that looks shut down is waited for.
  void expect_cluster() { expects_cluster_ = true; }
  // For an allocation that this connection has submitted. A call that has to connect anew first renews its lease.
  void hold_lease(JobId allocation);

  [[nodiscard]] const ClusterDirectory& directory() const { return directory_; }

  // For a caller with an event loop, such as a step's client. None of these blocks, repeats or reconnects, and an
  // error leaves the client disconnected.

  Result<> connect();
  void disconnect();
  // -1 while disconnected.
  [[nodiscard]] int fd() const { return socket_ ? socket_->fd() : -1; }
  // Queues the request and writes what the socket takes. While bytes are unsent, flush() when fd() is writable.
  Result<> send(const api::Request& request);
  Result<> flush();
  [[nodiscard]] std::size_t unsent_bytes() const { return socket_ ? socket_->unsent_bytes() : 0; }
  // A reply or step traffic, led by the traffic that arrived during call(). Call it until it gives none.
  Result<std::optional<api::Response>> receive();
  // Asks whether the master is there. receive() keeps the answer to itself, and is_probing() is then false.
  Result<> probe();
  [[nodiscard]] bool is_probing() const { return probing_; }
  // Why there is no answer, on a connection that is open.
  [[nodiscard]] Error explain_silence() const;
  // Whether the connection is to a master's own socket. Nobody closes that if the master hangs and the other takes
  // over.
  [[nodiscard]] bool is_direct() const { return is_direct_; }
  [[nodiscard]] bool is_superseded() const {
    return is_direct_ && directory_.client_socket() != directory_.master_socket();
  }

 private:
  [[nodiscard]] Result<std::string> frame_of(const api::Request& request) const;
  Result<api::Response> exchange(const api::Request& request);
  Result<> prepare(const api::Request& request, Absence& absence);
  std::optional<api::Response> glance(const api::Request& request, Absence& absence);
  // These two give an Error that the daemon sent as a response, and fail only if none came.
  Result<api::Response> attempt(const std::string& frame, Absence& absence);
  Result<api::Response> await_reply(Absence& absence);
  Result<std::optional<api::Response>> read_reply();
  Result<std::optional<api::Response>> read_response();
  [[nodiscard]] Duration limit_for(const api::Request& request) const;
  [[nodiscard]] Error explain_absence(const Error& error) const;

  ClusterDirectory directory_;
  std::function<Result<Fd>()> dial_;
  std::string token_;
  Patience patience_;
  std::optional<JobId> lease_;
  bool expects_cluster_ = false;
  bool persistent_ = false;
  std::deque<api::Response> unasked_;

  // Of the present connection.
  std::optional<FrameSocket> socket_;
  std::string asked_ahead_;  // the frame, while its reply is unread
  std::optional<Stopwatch> since_heard_;
  bool is_direct_ = false;
  bool probing_ = false;
  bool has_lease_ = false;
};

}  // namespace allot

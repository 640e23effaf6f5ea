#include "client/library/shape.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "gateway/api/route.h"

// The routes that carry a stream from a job's node.
namespace allot::gateway {
namespace {

constexpr const char* upgrade_protocol = "allot-stream";

std::unexpected<Error> peer_has_gone() { return fail("the peer has gone"); }

// Sends a task's output. To follow it, it goes on through all attempts, each of which adds to the file.
class OutputFlow {
 public:
  OutputFlow(const RouteCall& call, JobRef job, const api::ReadOutput& wanted)
      : cluster_(call.shared.cluster), token_(call.asker.token), job_(std::move(job)), wanted_(wanted) {}

  [[nodiscard]] std::uint64_t offset() const { return wanted_.offset; }

  Result<> open(Client& client, const TaskRow& task) {
    may_move_ = task.request().launch.transfer && task.state() == State::running;
    Result<> opened = open_once(client, task);
    if (opened || !may_move_ || opened.error().fault == Fault::denied) {
      return opened;
    }
    TRY(client.call(api::Await{.jobs = {job_}, .timeout = std::chrono::seconds{5}}));
    return open_once(client, task);
  }

  Result<> operator()(int peer) {
    wanted_.tail = 0;
    while (true) {
      if (Result<> copied = copy_to(peer); !copied) {
        if (!may_move_ || !wanted_.follow || copied.error().fault != Fault::unavailable) {
          return copied;
        }
        stream_.reset();
        opened_.reset();
      }
      if (!wanted_.follow) {
        return {};
      }
      const ClusterAccess::Borrowed client = cluster_.borrow(token_);
      const OneTask found = TRY(find_one_task(*client, job_));
      const TaskRow task = found.row();
      if (task.view->run && task.view->run->id.attempt != opened_) {
        TRY(open(*client, task));
      } else if (is_final(task.state())) {
        return {};
      } else if (task.state() == State::running) {
        TRY(await(*client, {.jobs = {job_}, .timeout = std::chrono::seconds{1}}, peer));  // its node is clearing up
      } else {
        TRY(await(*client, {.jobs = {job_}, .until = api::Until::started}, peer));
      }
    }
  }

 private:
  Result<> open_once(Client& client, const TaskRow& task) {
    SecureStream opened = TRY(cluster_.open_stream(client, {.task = task.task(), .service = {wanted_}}));
    stream_.emplace(std::move(opened));
    wanted_.offset = stream_->offset();
    opened_ = task.view->run ? std::optional{task.view->run->id.attempt} : std::nullopt;
    return {};
  }

  Result<> copy_to(int peer) {
    while (stream_) {
      if (!wait_beside_peer(peer, stream_->fd())) {
        return peer_has_gone();
      }
      if (const auto bytes = TRY(stream_->receive())) {
        TRY(write_all(peer, *bytes));
        wanted_.offset += bytes->size();
      } else {
        stream_.reset();
      }
    }
    return {};
  }

  static Result<> await(Client& client, const api::Await& request, int peer) {
    TRY(client.connect());
    TRY(client.send({.body = request}));
    while (wait_beside_peer(peer, client.fd())) {
      if (std::optional<api::Response> response = TRY(client.receive())) {
        TRY(unpack_reply<api::Await>(*std::move(response)));
        return {};
      }
    }
    client.disconnect();
    return peer_has_gone();
  }

  ClusterAccess& cluster_;
  std::string token_;
  JobRef job_;
  api::ReadOutput wanted_;
  std::optional<SecureStream> stream_;
  std::optional<Attempt> opened_;
  bool may_move_ =
      false;  // the output of a job with sent files leaves its node just before the master hears of its end
};

Result<Reply> send_output(RouteCall& call) {
  const Arguments& given = call.arguments;
  const JobRef ref = TRY(job_in_path(call));
  const OneTask found = TRY(find_one_task(call.client, ref));
  const api::ReadOutput wanted{.stream = given.text("stream") == "stderr" ? Stream::error : Stream::output,
                               .offset = given.whole("offset").value_or(0),
                               .tail = given.whole("tail").value_or(0),
                               .follow = given.has("follow")};
  OutputFlow output{call, ref, wanted};
  // The master refuses others than the owner, and should do so now.
  const bool is_own = found.view.job.owner.name == call.asker.name();
  if (const TaskRow task = found.row(); !wanted.follow || !is_own || task.view->run) {
    TRY(output.open(call.client, task));
  }
  return Reply{.headers = {{"Allot-Offset", std::to_string(output.offset())}},
               .flow = std::make_shared<Flow>(Flow::Kind::body, std::move(output))};
}

Result<Reply> connect_to_job(RouteCall& call) {
  const Arguments& given = call.arguments;
  const OneTask found = TRY(find_one_task(call.client, TRY(job_in_path(call))));
  if (!equal_ignoring_case(call.request.headers["upgrade"], upgrade_protocol) ||
      given.has("port") == given.has("socket")) {
    return fail(
        {.cause = fmt::format("this takes the header 'Upgrade: {}', and either port or socket", upgrade_protocol),
         .fault = Fault::usage});
  }
  const api::ConnectToJob wanted{.port = static_cast<std::uint32_t>(given.whole("port").value_or(0)),
                                 .socket = given.text("socket").value_or("")};
  SecureStream opened =
      TRY(call.shared.cluster.open_stream(call.client, {.task = found.row().task(), .service = {wanted}}));
  auto run = [stream = std::move(opened)](int peer) mutable { return pump(stream, peer); };
  return Reply{.status = 101,
               .headers = {{"Connection", "Upgrade"}, {"Upgrade", upgrade_protocol}},
               .flow = std::make_shared<Flow>(Flow::Kind::upgrade, std::move(run))};
}

}  // namespace

std::vector<Route> job_stream_routes() {
  return {
      {.method = "GET",
       .path = "/jobs/{id}/logs",
       .name = "get_logs",
       .description = "The bytes that one task has written. The header Allot-Offset says where they begin. With "
                      "?follow=true the reply waits for the task's start, and lasts until its end.",
       .audience = Audience::users,
       .query = {{.name = "stream", .description = "Default: stdout", .choices = {"stdout", "stderr"}},
                 {"offset", "Begin at this byte", Form::whole},
                 {"tail", "Begin no earlier than so many bytes before the end", Form::whole}},
       .may_follow = true,
       .gives = {{"text/plain", JsonType{"string"}.json()}},
       .answer = send_output},
      {.method = "GET",
       .path = "/jobs/{id}/connect",
       .name = "connect_to_job",
       .description = "With the header 'Upgrade: allot-stream', the connection becomes one into the running task.",
       .audience = Audience::users,
       .query = {{.name = "port",
                  .description = "Of its node's loopback",
                  .form = Form::whole,
                  .least = 1,
                  .most = UINT16_MAX},
                 {"socket", "A Unix socket there; a relative one is in its TMPDIR"}},
       .statuses = {101},
       .answer = connect_to_job},
  };
}

}  // namespace allot::gateway

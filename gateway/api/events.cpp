#include <set>

#include "client/library/jobs.h"
#include "client/library/objects.h"
#include "client/options/job_refs.h"
#include "client/options/past_time.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/units.h"
#include "gateway/api/route.h"

namespace allot::gateway {
namespace {

constexpr std::string_view server_sent_type = "text/event-stream";
constexpr std::string_view lines_type = "application/x-ndjson";

// Sends events from the shared feed. It asks the master only to catch up, and when the feed has news of its jobs.
struct EventFlow {
  Shared& shared;
  std::string token;
  api::ReadEvents query;
  std::set<JobId> jobs;  // whose tasks the query names
  bool is_server_sent = false;

  Result<> operator()(int peer) {
    constexpr Duration heartbeat_interval = std::chrono::seconds{15};
    const std::shared_ptr<const Fd> news = TRY(shared.feed.subscribe());
    Stopwatch silence;
    do {
      std::string text;
      for (bool more = true; more;) {
        text = text_of(TRY(next(*news, more)));
        if (text.empty() && silence.elapsed() >= heartbeat_interval) {
          text = is_server_sent ? ":\n\n" : "\n";
        }
        if (!text.empty()) {
          TRY(write_all(peer, text));
          silence = {};
        }
      }
    } while (wait_beside_peer(peer, news->get(), std::max(heartbeat_interval - silence.elapsed(), Duration{})));
    return {};
  }

  Result<FedEvents> next(const Fd& news, bool& more) {
    std::optional<FedEvents> fed = shared.feed.after(*query.after, news);
    more = false;
    if (fed) {
      std::erase_if(fed->events, [&](const auto& event) {
        return !allows(query.users, event->user) || (!jobs.empty() && !jobs.contains(event->job.value_or(JobId{})));
      });
    }
    if (!fed || (!jobs.empty() && !fed->events.empty())) {
      const api::EventPage page = TRY(shared.cluster.borrow(token)->call(query));
      fed = {transformed(page.events, FedEvent::of), page.position};
      more = page.more;
    }
    query.after = fed->position;
    return *std::move(fed);
  }

  [[nodiscard]] std::string text_of(const FedEvents& fed) const {
    std::string text;
    for (const auto& event : fed.events) {
      text += is_server_sent ? fmt::format("id: {}\ndata: {}\n\n", event->position, event->json) : event->json + '\n';
    }
    return text;
  }
};

Result<api::ReadEvents> event_query_of(const RouteCall& call) {
  const Arguments& given = call.arguments;
  api::ReadEvents query{.after = given.whole("after"), .users = given.list("user")};
  query.jobs = TRY(parse_job_refs(given.all("job")));
  if (const std::string last = call.request.headers["last-event-id"]; !last.empty()) {
    query.after = TRY(within("Last-Event-ID", parse_integer(last, 0, INT64_MAX)));
  } else if (const auto since = given.text("since"); since && query.after) {
    return fail(
        {.cause = "after and since both say where to begin", .remedy = "give one of them", .fault = Fault::usage});
  } else if (since) {
    query.since = *since == "now" ? latest_time : TRY(parse_past_time(*since, wall_clock()));
  }
  return query;
}

Result<Reply> send_events(RouteCall& call) {
  api::ReadEvents query = TRY(event_query_of(call));
  api::EventPage page = TRY(call.client.call(query));
  const std::string accepted = call.request.headers["accept"];
  if (!call.arguments.has("follow") && !accepted.starts_with(server_sent_type) && !accepted.starts_with(lines_type)) {
    while (page.events.empty() && page.more) {
      query.after = page.position;
      page = TRY(call.client.call(query));
    }
    Reply reply = reply_with(transformed(page.events, std::cref(event_shape())));
    reply.headers["Allot-Position"] = std::to_string(page.position);
    if (page.more) {
      link_to_next(reply, call.request, fmt::format("after={}", page.position), {"after", "since"});
    }
    return reply;
  }
  const std::uint64_t position = page.events.empty() ? page.position : page.events.front().position - 1;
  query.after = position;
  EventFlow flow{call.shared, call.asker.token, query, {}, accepted.contains(server_sent_type)};
  if (!query.jobs.empty()) {
    for (const JobView& job : TRY(find_jobs(call.client, query.jobs, api::Detail::summary))) {
      flow.jobs.insert(job.job.id);
    }
  }
  return Reply{.type = flow.is_server_sent ? server_sent_type : lines_type,
               .headers = {{"Allot-Position", std::to_string(position)}},
               .flow = std::make_shared<Flow>(Flow::Kind::body, std::move(flow))};
}

}  // namespace

std::vector<Route> event_routes() {
  return {{.method = "GET",
           .path = "/events",
           .name = "list_events",
           .description =
               "As `allot events --json`. The header Allot-Position says where to go on, and Link has any next page. "
               "With ?follow=true the reply is an endless stream of one object a line, and with 'Accept: "
               "text/event-stream' one of server-sent events; it has every event after Allot-Position.",
           .query = {{"job", "Only these jobs': 12,13_[1-5]"},
                     {"user", "Only these users' jobs: amy,bob"},
                     {"after", "Those after this position", Form::whole},
                     {"since", "Those from this time on: now, 2h, yesterday, or Unix seconds"}},
           .may_follow = true,
           .gives = list_of("Event"),
           .answer = send_events}};
}

}  // namespace allot::gateway

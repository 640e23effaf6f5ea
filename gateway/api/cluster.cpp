#include "client/library/bookings.h"
#include "client/library/objects.h"
#include "client/library/usage_report.h"
#include "client/options/node_names.h"
#include "client/options/past_time.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/units.h"
#include "gateway/api/route.h"

namespace allot::gateway {
namespace {

Reply reply_done() { return reply_with(Json::object({})); }

const Shape<api::Identity>& identity_shape() {
  using I = api::Identity;
  static const Shape<I> shape{{
      {"user", [](const I& me) { return unless_empty(me.user ? me.user->name : ""); }, "Null for the shared token"},
      {"admin", &I::admin},
      {"cluster", &I::cluster},
      {"home", [](const I& me) { return unless_empty(me.token ? me.token->home : ""); }},
      {"token_expires", [](const I& me) { return me.token ? std::optional{me.token->expires} : std::nullopt; }},
  }};
  return shape;
}

// A script's token is left alone, since other scripts may share it.
Result<Reply> sign_out(RouteCall& call) {
  const auto& token = call.asker.identity.token;
  if (!token || !token->signs_in) {
    return fail({.cause = "only a token from `allot dashboard` can sign out",
                 .remedy = "`allot api-token --revoke` ends others",
                 .fault = Fault::denied});
  }
  TRY(call.client.call(api::RevokeApiTokens{.tokens = {token->id}}));
  return reply_done();
}

Result<Reply> drain_nodes(RouteCall& call) {
  const Words nodes = TRY(parse_node_names(Words{call.subject}));
  TRY(call.client.call(api::Drain{.nodes = nodes, .reason = call.arguments.text("reason").value_or("")}));
  return reply_done();
}

Result<Reply> resume_nodes(RouteCall& call) {
  const Words nodes = TRY(parse_node_names(Words{call.subject}));
  TRY(call.client.call(api::Resume{nodes}));
  return reply_done();
}

Json usage_schema() {
  const auto figure = [](const UsageFigure& of_none) {
    return Json::Member{of_none.first, JsonType{"number", !of_none.second}.json()};
  };
  const auto name = [](const char* key) { return Json::Member{key, JsonType{"string", true}.json()}; };
  return object_schema(transformed(usage_figures({}), figure),
                       transformed(std::array{"user", "account", "queue", "node", "month", "time_zone"}, name));
}

Result<Reply> report_usage_of(RouteCall& call) {
  const Arguments& given = call.arguments;
  api::ReadUsage query{.until = latest_time,
                       .users = given.list("user"),
                       .accounts = given.list("account"),
                       .queues = given.list("queue")};
  const Time now = wall_clock();
  if (const auto nodes = given.text("node")) {
    query.nodes = TRY(expand_hosts(*nodes));
  }
  std::optional<Time> since;
  if (const auto text = given.text("since")) {
    since = query.since = TRY(parse_past_time(*text, now));
  }
  if (const auto text = given.text("until")) {
    query.until = TRY(parse_past_time(*text, now, since));
  }
  if (query.until < query.since) {
    return fail({.cause = "the period ends before it begins", .remedy = "swap since and until", .fault = Fault::usage});
  }
  const UsageReport report = TRY(report_usage(call.client, query, given.list("by")));
  Reply reply = reply_with(transformed(report.lines, [&](const UsageLine& line) { return usage_json(report, line); }));
  if (!report.warnings.empty()) {
    reply.headers["Allot-Warning"] = join(report.warnings, "; ");
  }
  return reply;
}

Result<Reply> add_booking(RouteCall& call) {
  const Arguments& given = call.arguments;
  const std::string start = *given.text("start");
  const Result<double> seconds = parse_number(start);
  Window booking;
  booking.name = *given.text("name");
  booking.start = TRY(parse_time(seconds ? fmt::format("@{:.0f}", *seconds) : start, wall_clock()));
  booking.end = booking.start + TRY(parse_duration(*given.text("for")));
  booking.users = given.has("users") ? given.list("users") : Words{call.asker.name()};
  booking.weekly = given.has("every");
  booking.nodes = TRY(parse_node_names(given.all("nodes")));
  booking.amount = {.cpus = {static_cast<std::int64_t>(given.whole("cpus").value_or(0))},
                    .gpus = one_gpu * static_cast<std::int64_t>(given.whole("gpus").value_or(0))};
  if (booking.name.empty() || booking.users.empty() || (booking.nodes.empty() && !booking.is_of_amount())) {
    return fail({.cause = "a booking needs a name, users, and nodes, gpus or cpus", .fault = Fault::usage});
  }
  const api::Booked booked = TRY(call.client.call(api::AddBooking{booking}));
  return reply_with(Json::object({{"booking", booking_shape()(booked.booking)}, {"warnings", booked.warnings}}), 201);
}

std::vector<Route> booking_routes() {
  const auto amount = [](const char* name, const char* description) {
    return Input{.name = name, .description = description, .form = Form::whole, .least = 1, .most = 1'000'000};
  };
  return {
      {.method = "GET",
       .path = "/bookings",
       .name = "list_bookings",
       .description = "As `allot book list --json`.",
       .gives = list_of("Booking"),
       .answer = [](RouteCall& call) -> Result<Reply> {
         return reply_with(
             transformed(TRY(call.client.call(api::DescribeCluster{})).bookings, std::cref(booking_shape())));
       }},
      {.method = "POST",
       .path = "/bookings",
       .name = "add_booking",
       .description = "As `allot book add`.",
       .audience = Audience::users,
       .body = {{"name", "What it is called", Form::text, Need::required},
                {"start", "Such as now, +2h, 'tuesday 09:00', or Unix seconds", Form::value, Need::required},
                {"for", "How long it lasts, such as 2h", Form::text, Need::required},
                {"users", "Whom it is for (default: you); a group is @NAME", Form::list},
                {.name = "every", .description = "At the same local time each week", .choices = {"week"}},
                {"nodes", "Such as gpu[1-2]", Form::list},
                amount("gpus", "So many cards, and not whole nodes"),
                amount("cpus", "So many cpus, and not whole nodes")},
       .statuses = {201},
       .gives = in_json(
           object_schema({{"booking", one("Booking").front().value}, {"warnings", JsonCoding<Words>::type().json()}})),
       .answer = add_booking},
      {.method = "DELETE",
       .path = "/bookings/{name}",
       .name = "remove_booking",
       .description = "Calls it off, or ends it early.",
       .audience = Audience::users,
       .gives = in_json(object_schema({})),
       .answer = [](RouteCall& call) -> Result<Reply> {
         TRY(remove_booking(call.client, call.subject));
         return reply_done();
       }},
  };
}

}  // namespace

std::vector<Route> cluster_routes() {
  std::vector<Route> routes{
      {.method = "GET",
       .path = "/me",
       .name = "identify",
       .description = "Whose the token is.",
       .gives = in_json(identity_shape().schema()),
       .answer = [](RouteCall& call) -> Result<Reply> {
         return reply_with(identity_shape()(TRY(call.client.call(api::Identify{}))));
       }},
      {.method = "DELETE",
       .path = "/token",
       .name = "sign_out",
       .description = "Revokes the token that it comes with, if `allot dashboard` made that.",
       .audience = Audience::users,
       .gives = in_json(object_schema({})),
       .answer = sign_out},
      {.method = "GET",
       .path = "/nodes",
       .name = "list_nodes",
       .description = "As `allot nodes --json`.",
       .gives = list_of("Node"),
       .answer = [](RouteCall& call) -> Result<Reply> {
         return reply_with(transformed(TRY(call.client.call(api::ListNodes{})).nodes, std::cref(node_shape())));
       }},
      {.method = "POST",
       .path = "/nodes/{name}/drain",
       .name = "drain_node",
       .description = "For admins: lets its jobs end, and starts no others there.",
       .audience = Audience::users,
       .body = {{"reason", "What listings show"}},
       .gives = in_json(object_schema({})),
       .answer = drain_nodes},
      {.method = "POST",
       .path = "/nodes/{name}/resume",
       .name = "resume_node",
       .description = "For admins: lets it take jobs again.",
       .audience = Audience::users,
       .gives = in_json(object_schema({})),
       .answer = resume_nodes},
      {.method = "GET",
       .path = "/shares",
       .name = "list_shares",
       .description = "As `allot shares --json`.",
       .gives = list_of("Share"),
       .answer = [](RouteCall& call) -> Result<Reply> {
         return reply_with(transformed(TRY(call.client.call(api::ListShares{})).shares, std::cref(share_shape())));
       }},
      {.method = "GET",
       .path = "/usage",
       .name = "report_usage",
       .description = "As `allot usage --json`. Its warnings are in the header Allot-Warning.",
       .query = {{"since", "Such as 30d, 2027-01 or Unix seconds"},
                 {"until", "The same"},
                 {"by", "A row for each month, user (the default), account, queue or node: month,user"},
                 {"user", "Only these users"},
                 {"account", "Only these accounts"},
                 {"queue", "Only these queues"},
                 {"node", "Only these nodes"}},
       .gives = in_json(JsonType{"array", false, {{"items", usage_schema()}}}.json()),
       .answer = report_usage_of},
  };
  extend(routes, booking_routes());
  return routes;
}

}  // namespace allot::gateway

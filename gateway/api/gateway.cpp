#include "gateway/api/gateway.h"

#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "gateway/api/notebooks.h"

namespace allot {

// For TRY.
template <std::same_as<gateway::Problem> Failure>
std::unexpected<Failure> fail(Failure problem) {
  return std::unexpected{std::move(problem)};
}

}  // namespace allot

namespace allot::gateway {
namespace {

constexpr std::size_t most_bytes_of_a_body = 8U << 20U;

std::map<std::string, std::string> protective_headers() {
  return {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
       "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"}};
}

std::unexpected<Problem> problem(int status, std::string_view kind, std::string cause, std::string remedy = {}) {
  return std::unexpected{Problem{status, kind, {std::move(cause), std::move(remedy)}, status == 429}};
}

bool is_for_api(const Request& request) { return (request.path + '/').starts_with(std::string{api_prefix} + '/'); }

// JSON for the API, and elsewhere a line of text.
Reply refusal_of(const Request& request, const Problem& found) {
  Reply reply = found.reply();
  if (!is_for_api(request)) {
    reply = {.status = found.status, .body = printable(found.error.line()) + "\n", .headers = reply.headers};
  }
  if (found.status == 401) {
    reply.headers["WWW-Authenticate"] = "Bearer";
  }
  return reply;
}

Reply refuse_for_server(const Request& request, int status, const std::string& cause) {
  return refusal_of(request, {status, status == 503 ? "unavailable" : "invalid", {cause}, status == 503});
}

Admission refuse_method(const Request& request, const std::string& allowed, std::string cause) {
  Reply reply = refusal_of(request, {405, "invalid", {std::move(cause)}});
  reply.headers["Allow"] = allowed;
  return {std::move(reply)};
}

// What stands for its braces, if the path is the route's.
std::optional<std::string> match(const Route& route, const Request& request) {
  const Words wanted = split(std::string{api_prefix} + route.path, '/');
  std::string subject;
  const auto fits = [&](const std::string& pattern, const std::string& segment) {
    subject = pattern.starts_with('{') ? segment : subject;
    return pattern.starts_with('{') ? !segment.empty() : pattern == segment;
  };
  return std::ranges::equal(wanted, request.segments, fits) ? std::optional{subject} : std::nullopt;
}

Result<Arguments> arguments_of(const Route& route, const Request& request) {
  std::vector<Input> parameters = route.query;
  if (route.may_follow) {
    parameters.push_back({.name = "follow", .form = Form::flag});
  }
  Fields query = request.query;
  query.values.erase("token");
  Arguments arguments = TRY(read_query(parameters, query));
  extend(arguments.given, TRY(read_body(route.body, request.body)).given);
  return arguments;
}

// What a flow holds while it lasts.
struct FlowLease {
  Quotas::Held place;
  ClusterAccess::Borrowed token_watch;

  FlowLease() = default;
  FlowLease(const FlowLease&) = delete;
  FlowLease& operator=(const FlowLease&) = delete;
  ~FlowLease() {
    if (token_watch) {
      token_watch->disconnect();
    }
  }
};

}  // namespace

Service Gateway::service() {
  const auto admit_or_refuse = [this](const Request& request) {
    Checked<Admission> admission = admit(request);
    return admission ? *std::move(admission) : Admission{refusal_of(request, admission.error())};
  };
  return {.admit = admit_or_refuse, .refuse = refuse_for_server, .headers = protective_headers()};
}

Service Gateway::notebook_service() {
  const auto pass_on = [this](const Request& request) {
    Checked<Reply> reply = answer_for_notebook(request);
    return Admission{reply ? *std::move(reply) : refusal_of(request, reply.error())};
  };
  return {.admit = pass_on, .refuse = refuse_for_server, .headers = protective_headers()};
}

Gateway::Checked<Admission> Gateway::admit(const Request& request) {
  TRY(check_host(request));
  if (is_for_api(request) || !guard_) {
    return admit_to_api(request);
  }
  TRY(identify(request));
  if (request.method != "GET" && request.method != "HEAD") {
    return refuse_method(request, "GET, HEAD", "this address is read-only");
  }
  return Admission{.answer = [this](const Request& whole) {
    Reply reply = dashboard_.answer(whole);
    if (whole.path == "/") {
      reply.headers["Set-Cookie"] = guard_->cookie_for(whole);
    }
    return reply;
  }};
}

Gateway::Checked<Admission> Gateway::admit_to_api(const Request& request) {
  const Route* route = nullptr;
  Words allowed;
  bool is_public = false;
  for (const Route& other : all_routes()) {
    if (match(other, request)) {
      allowed.push_back(other.method);
      is_public = other.audience == Audience::everyone;
      route = other.method == (request.method == "HEAD" ? "GET" : request.method) ? &other : route;
    }
  }
  Asker asker;
  if (!is_public) {
    asker = TRY(identify(request));
  }
  TRY(count_request(is_public ? "from " + request.peer : asker.name()));
  if (allowed.empty()) {
    return problem(404, "not_found", "there is no such route", "/api/v1/openapi.json describes them");
  }
  if (route == nullptr) {
    return refuse_method(request, join(allowed, ", "), "this route takes " + join(allowed, " and "));
  }
  if (route->audience == Audience::users && !asker.identity.user) {
    return problem(403, "denied", "the shared token is read-only, and opens nobody's output",
                   "`allot api-token` prints one of your own");
  }
  Admission admission{.answer = [this, route, asker = std::move(asker)](const Request& whole) {
    Checked<Reply> reply = answer(*route, asker, whole);
    return reply ? *std::move(reply) : refusal_of(whole, reply.error());
  }};
  admission.most_body_bytes = route->body.empty() ? admission.most_body_bytes : most_bytes_of_a_body;
  return admission;
}

Gateway::Checked<Reply> Gateway::answer(const Route& route, const Asker& asker, const Request& request) {
  const Quotas::Held turn = TRY(await_turn(asker.name()));
  Result<Arguments> arguments = arguments_of(route, request);
  if (!arguments) {
    return problem(400, "invalid", arguments.error().cause, arguments.error().remedy);
  }
  const ClusterAccess::Borrowed client = shared_.cluster.borrow(asker.token);
  RouteCall call{shared_, asker, *client, request, *match(route, request), *std::move(arguments)};
  return bind_flow(route.answer(call), asker.name(), asker.token);
}

Gateway::Checked<Reply> Gateway::answer_for_notebook(const Request& request) {
  TRY(check_host(request));
  const std::optional<NotebookTicket> ticket = request.is_private ? shared_.tickets.find(request) : std::nullopt;
  if (!ticket) {
    return problem(403, "denied", "this browser has not opened that notebook", "open it from the dashboard");
  }
  TRY(count_request(ticket->user));
  const Quotas::Held turn = TRY(await_turn(ticket->user));
  return bind_flow(pass_to_notebook(shared_.cluster, *ticket, request), ticket->user, ticket->token);
}

Gateway::Checked<> Gateway::check_host(const Request& request) const {
  if (guard_ && !guard_->serves_host_of(request)) {
    return problem(403, "denied", "not served under this name", "see `allot dashboard --help`");
  }
  return {};
}

Gateway::Checked<Asker> Gateway::identify(const Request& request) {
  if (!guard_) {
    const Result<api::Identity> own = shared_.cluster.borrow("")->call(api::Identify{});
    return own ? Checked<Asker>{Asker{.identity = *own}} : std::unexpected{problem_of(own.error())};
  }
  if (const std::string token = users_token_in(request); !token.empty()) {
    return identify_user(token, request);
  }
  if (!guard_->has_shared_token(request)) {
    return problem(
        401, "unauthorized", "the token is missing or out of date",
        is_for_api(request) ? "`allot api-token` prints one" : "`allot dashboard` prints the address to open");
  }
  return Asker{};
}

// The master checks the token again with each request that the route makes.
Gateway::Checked<Asker> Gateway::identify_user(const std::string& token, const Request& request) {
  constexpr double cost_of_a_bad_token = 10;
  constexpr std::size_t most_remembered = 100'000;
  if (!request.is_private) {
    return problem(403, "denied", "a user's token is taken only over TLS or loopback, and this one came in the clear",
                   "revoke it, and use https or a tunnel");
  }
  const std::string host = "from " + request.peer;
  if (const std::scoped_lock lock{mutex_};
      !good_tokens_.contains(token) && !quotas_.allows_request(host, wall_clock(), 0)) {
    return problem(429, "too_many", "too many bad tokens have come from your address");
  }
  Result<api::Identity> identity = shared_.cluster.borrow(token)->call(api::Identify{});
  const std::scoped_lock lock{mutex_};
  if (identity) {
    if (good_tokens_.size() >= most_remembered) {
      good_tokens_.clear();
    }
    good_tokens_.insert(token);
    return Asker{token, *std::move(identity)};
  }
  if (identity.error().fault != Fault::denied) {
    return std::unexpected{problem_of({identity.error().cause, identity.error().remedy, Fault::unavailable})};
  }
  good_tokens_.erase(token);
  quotas_.allows_request(host, wall_clock(), cost_of_a_bad_token);
  return problem(401, "unauthorized", identity.error().cause, identity.error().remedy);
}

Gateway::Checked<> Gateway::count_request(const std::string& asker) {
  if (guard_ && !quotas_.allows_request(asker, wall_clock())) {
    return problem(429, "too_many", fmt::format("you may make {} requests a second", Quotas::requests_a_second),
                   "follow /events rather than ask again and again");
  }
  return {};
}

Gateway::Checked<Quotas::Held> Gateway::await_turn(const std::string& asker) {
  Quotas::Held turn = guard_ ? quotas_.await_turn(asker) : nullptr;
  if (guard_ && !turn) {
    return problem(429, "too_many", fmt::format("{} of your requests are waiting already", Quotas::most_waiting));
  }
  return turn;
}

// A flow counts against its asker, and ends with their token.
Gateway::Checked<Reply> Gateway::bind_flow(Result<Reply> reply, const std::string& asker, const std::string& token) {
  if (!reply) {
    return std::unexpected{problem_of(std::move(reply).error())};
  }
  if (!reply->flow) {
    return *std::move(reply);
  }
  const auto lease = std::make_shared<FlowLease>();
  lease->place = quotas_.take_flow(asker);
  if (!lease->place) {
    return problem(429, "too_many",
                   fmt::format("a user may have {} streams open, and all together {}", Quotas::most_flows_of_one,
                               Quotas::most_flows));
  }
  if (!token.empty()) {
    Client& watch = *(lease->token_watch = shared_.cluster.borrow(token));
    const Result<> connected = watch.connect();
    if (const Result<> asked = connected ? watch.send({.body = api::AwaitTokenEnd{}}) : connected; !asked) {
      return std::unexpected{problem_of(asked.error())};
    }
    reply->flow->cut_when_readable = watch.fd();
  }
  reply->flow->held = lease;
  return *std::move(reply);
}

Problem Gateway::problem_of(Error error) const {
  switch (error.fault) {
    case Fault::usage:
      return {409, "invalid", std::move(error)};
    case Fault::refused:
      return {409, "refused", std::move(error)};
    case Fault::finished:
      return {409, "finished", std::move(error)};
    case Fault::not_found:
      return {404, "not_found", std::move(error)};
    case Fault::denied:
      return {403, "denied", std::move(error)};
    case Fault::unavailable:
      return {503, "unavailable", std::move(error), shared_.cluster.expects_master()};
  }
  std::unreachable();
}

}  // namespace allot::gateway

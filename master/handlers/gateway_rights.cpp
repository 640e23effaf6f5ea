#include "master/handlers/gateway_rights.h"

namespace allot {
namespace {

template <class... Bodies>
bool is_any_of(const api::Request& request) {
  return (std::holds_alternative<Bodies>(request.body) || ...);
}

}  // namespace

Result<> check_gateway_may_ask(const api::Request& request) {
  using namespace api;
  const auto* shares = std::get_if<ListShares>(&request.body);
  if ((shares != nullptr && !shares->what_if) ||
      is_any_of<Identify, DescribeCluster, ListJobs, Explain, ListNodes, ReadOverview, ReadHistory, ReadJobUsage,
                ReadUsage, ReadEvents>(request)) {
    return {};
  }
  const auto* stream = std::get_if<OpenStream>(&request.body);
  const bool is_its_stream = stream != nullptr && (std::holds_alternative<ConnectToJob>(stream->service.body) ||
                                                   std::holds_alternative<ReadOutput>(stream->service.body));
  if (!is_any_of<Submit, Control, Await, ReadPayload, ReadSite, Drain, Resume, AddBooking, RemoveWindow,
                 RevokeApiTokens, AwaitTokenEnd>(request) &&
      !is_its_stream) {
    return fail(Error{.cause = "that cannot be done through the gateway", .fault = Fault::denied});
  }
  if (request.token.empty()) {
    return fail(
        Error{.cause = "that needs a user's token", .remedy = "`allot api-token` prints one", .fault = Fault::denied});
  }
  return {};
}

}  // namespace allot

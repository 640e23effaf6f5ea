#include <algorithm>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "master/handlers/call.h"

namespace allot {
namespace {

Result<> check_questions(const Caller& caller, const diagnostics::Questions& questions) {
  // Each login is a look-up in the account database, on every host.
  if (const std::size_t most = caller.admin ? diagnostics::most_logins : 1; questions.logins.size() > most) {
    return fail("you may compare at most {} accounts at once", most);
  }
  const auto is_name = [](const std::string& name) {
    return name.size() <= limits::name_bytes && !name.contains('/') && !name.contains('\0');
  };
  if (!std::ranges::all_of(questions.logins, is_name, &diagnostics::Login::name) || !is_name(questions.marker)) {
    return fail("a name to look for is too long, or is not a name");
  }
  const std::string& directory = questions.directory;
  if (!directory.starts_with('/') || directory.size() > limits::path_bytes || directory.contains('\0')) {
    return fail("the directory must be an absolute path of at most {} bytes", limits::path_bytes);
  }
  return {};
}

diagnostics::DiskSpace disk_space_of(Host& host) {
  constexpr std::uint64_t ample_bytes = 1U << 30U;
  if (host.has_disk_space_for(ample_bytes)) {
    return diagnostics::DiskSpace::ample;
  }
  return host.has_disk_space_for(0) ? diagnostics::DiskSpace::low : diagnostics::DiskSpace::none;
}

}  // namespace

Result<> answer(const WaitingCall& call, const diagnostics::Diagnose& request) {
  TRY(check_questions(call.caller, request.questions));
  diagnostics::Diagnosis so_far{.release = ALLOT_VERSION,
                                .disk_space = disk_space_of(call.state.host),
                                .failing_deliveries = call.state.deliveries.failing()};
  for (std::string& name : call.state.nodes.connected_names()) {
    so_far.nodes.push_back({.node = std::move(name)});
  }
  return call.diagnostics.start(call.caller, request.questions, std::move(so_far), call.now);
}

}  // namespace allot

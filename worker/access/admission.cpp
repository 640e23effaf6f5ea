#include "worker/access/admission.h"

#include <algorithm>

#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "worker/protocol/run_journal.h"

namespace allot::worker {
namespace {

bool has_job(Uid uid, const StateDirectory& state) {
  const auto journal = RunJournal::open(state.journal());
  return journal && std::ranges::any_of(journal->records(), [&](const RunRecord& record) {
           return record.owner == uid && !record.end && record.boot == boot_identity();
         });
}

}  // namespace

Result<> admit(const User& user, const StateDirectory& state, const std::string& node) {
  if (user.uid == root_uid) {
    return {};
  }
  const auto policy = decode<LoginPolicy>(read_file(state.login_policy()).value_or(""));
  if (!policy) {
    return fail(
        {.cause = fmt::format("only root may log in to {}, since {} cannot be read", node, state.login_policy()),
         .remedy = "an admin should start its worker, or give allot-access the worker's --dir and --name"});
  }
  if (policy->node_login == NodeLogin::always || policy->admins.include(user)) {
    return {};
  }
  if (policy->node_login == NodeLogin::never) {
    return fail({.cause = fmt::format("users may not log in to {}", node),
                 .remedy = "use `allot run --pty -- bash`, or `allot attach JOB` for a job that is running"});
  }
  if (!has_job(user.uid, state)) {
    return fail({.cause = fmt::format("{} has no job running on {}", user.name, node),
                 .remedy = "you may log in to a node while you have a job there"});
  }
  return {};
}

}  // namespace allot::worker

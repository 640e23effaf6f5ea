#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/strings.h"
#include "worker/daemon/daemon.h"
#include "worker/host/user_cache.h"

namespace allot::worker {

Result<> serve_as_overflow(Options options, ServiceControl& service_control) {
  const auto token = read_file(options.token_file);
  if (!token) {
    return fail({.cause = token.error().cause,
                 .remedy = "either the master no longer wants this worker, or this node does not share its directory"});
  }
  options.token = trim(*token);
  // A variable that came along from the master's host names no cgroup of this node.
  options.cgroup.clear();

  const std::string directory =
      TRY(make_unique_directory(environment_variable("TMPDIR").value_or("/tmp") + "/allot-overflow-"));
  if (own_uid() == root_uid) {
    ::chmod(directory.c_str(), 0755);  // everyone's jobs reach the relay there
  }
  options.cluster = ClusterDirectory{directory};
  const Result<> served = serve(options, service_control);
  const Result<> evicted = evict(options);
  remove_user_caches(StateDirectory{options.cluster.worker_state(options.node)});
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
  log::info("{} has left", options.node);
  return served ? evicted : served;
}

}  // namespace allot::worker

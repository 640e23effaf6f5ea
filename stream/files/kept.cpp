#include "stream/files/kept.h"

#include "client/library/client.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "stream/files/send_back.h"
#include "stream/files/submit_host.h"

namespace allot::stream {
namespace {

Job with_patterns(Job job, const std::vector<std::string>& patterns) {
  if (!patterns.empty()) {
    job.request.launch.transfer->fetch = transformed(
        patterns, [](const std::string& pattern) { return FetchedFiles{.source = pattern_literal(pattern)}; });
  }
  return job;
}

// What the job sends outside its directory comes there too, since that other place may be what failed.
void redirect_into(const std::string& directory, Launch& launch) {
  launch.directory = directory;
  const auto keep_inside = [](std::string& path) {
    if (path != "/dev/null" && (path.starts_with('/') || path.starts_with("..") || path.starts_with("{home}"))) {
      path = path.ends_with('/') || base_name(path) == ".." ? "." : base_name(path);
    }
  };
  keep_inside(launch.output);
  keep_inside(launch.error);
  for (FetchedFiles& files : launch.transfer->fetch) {
    keep_inside(files.target);
  }
}

}  // namespace

Result<> give_kept(const api::FetchKept& service, const Serving& serving, Caller& caller) {
  const Job job = with_patterns(serving.job, service.patterns);
  RunNames names{job, *serving.run, serving.cluster};
  const RunFiles files{serving.cache, names};
  if (serving.running || serving.cache.empty() || !files.exists()) {
    return fail("{} keeps nothing of it{}", serving.node, serving.running ? " yet: it is still running" : "");
  }
  const Results results = Results::of(files, false);
  HostLink host{[&] { return caller.accept(); }};
  TRY(host.wire());
  Progress unseen;
  const Shortfall of_results = TRY(send_results(results, host, unseen));
  const Shortfall of_output = TRY(send_output(files, false, host, unseen));
  if (of_results || of_output) {
    host.take_leave(
        fmt::format("{}; all is still kept on {}", (of_results ? of_results : of_output)->cause, serving.node));
  } else if (results.leaves_new_files) {
    host.take_leave(fmt::format("nothing matches {}; the rest is still kept in {} on {}",
                                join(results.unmatched, ", ", in_quotes), files.directory(), serving.node));
  } else {
    // With other patterns, its user may not have all that they want yet.
    if (service.patterns.empty()) {
      files.remove();
    }
    host.take_leave();
  }
  return {};
}

Result<> take_kept(const FetchOrder& order) {
  Job job = with_patterns(order.job, order.patterns);
  if (!order.into.empty()) {
    redirect_into(order.into, job.request.launch);
  }
  RunNames names{job, order.run, ClusterDirectory{order.cluster_directory}};
  const api::OpenStream request{.task = order.run.id.task, .service = {api::FetchKept{order.patterns}}};
  SecureStream stream = TRY(SecureStream::open(TRY(Client{names.cluster()}.call(request)), names.cluster()));
  Wire wire{stream};
  Progress progress{Progress::for_user()};
  const Farewell farewell = TRY(SubmitHost(wire, names, SubmitHost::Limits::lifted, progress).serve());
  return farewell.failure.empty() ? Result<>{} : fail("{}", printable(farewell.failure));
}

}  // namespace allot::stream

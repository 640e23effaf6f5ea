#include "stream/files/run_names.h"

#include "client/library/client.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"

namespace allot::stream {

std::vector<SentFile> sources_of(const Launch& launch) {
  std::vector<SentFile> sources = launch.transfer->send;
  if (launch.input != "/dev/null") {
    sources.push_back({.source = launch.input, .may_come_later = true});
  }
  return sources;
}

RunNames::RunNames(const Job& job, const Run& run, ClusterDirectory cluster)
    : job_(job),
      run_(run),
      cluster_(std::move(cluster)),
      values_(pattern_values(job, run, run.placement.front().node)) {}

Result<std::string> RunNames::expand(const std::string& pattern, const Labels& more_values) {
  // These two are dear, and seldom used.
  for (const std::string& name : names_in_pattern(pattern)) {
    if (name == "home" && !values_.values.contains(name)) {
      values_.values[name] = TRY(find_account(job_.owner.uid)).home;
    } else if (name == "cluster" && !values_.values.contains(name)) {
      values_.values[name] = TRY(Client{cluster_}.call(api::DescribeCluster{})).name;
    }
  }
  if (more_values.empty()) {
    return expand_pattern(pattern, values_);
  }
  PatternValues values = values_;
  values.values.insert(more_values.begin(), more_values.end());
  return expand_pattern(pattern, values);
}

Result<std::string> RunNames::path_of(const std::string& pattern) {
  return path_from(launch().directory, TRY(expand(pattern)));
}

std::vector<worker::FileAppend> RunNames::notes_at(const std::optional<Outcome>& outcome) {
  return worker::notes_due(
      launch(), outcome, [this](const std::string& pattern, const Labels& values) { return expand(pattern, values); });
}

std::optional<Stream> RunNames::stream_to(const std::string& path) {
  for (const Stream stream : {Stream::output, Stream::error}) {
    if (path_of(launch().file_for(stream)).value_or("") == path) {
      return stream;
    }
  }
  return std::nullopt;
}

}  // namespace allot::stream

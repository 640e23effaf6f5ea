#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/model/job.h"
#include "common/model/run.h"
#include "common/text/pattern.h"
#include "worker/host/job_files.h"

namespace allot::stream {

// All that a job is sent: its files, and last its standard input, which has no name.
std::vector<SentFile> sources_of(const Launch& launch);

// The paths that a run's patterns stand for. Each end works them out for itself.
class RunNames {
 public:
  // The job must have a transfer, and both must outlive this.
  RunNames(const Job& job, const Run& run, ClusterDirectory cluster);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Launch& launch() const { return job_.request.launch; }
  [[nodiscard]] const Transfer& transfer() const { return *launch().transfer; }
  [[nodiscard]] const ClusterDirectory& cluster() const { return cluster_; }

  Result<std::string> expand(const std::string& pattern, const Labels& more_values = {});
  // Absolute, on the submit host.
  Result<std::string> path_of(const std::string& pattern);
  // Those at the start, or with an outcome those at the end. Notes to the job's output are written with that on the
  // node, and the others on the submit host.
  std::vector<worker::FileAppend> notes_at(const std::optional<Outcome>& outcome);
  [[nodiscard]] std::optional<Stream> stream_to(const std::string& path);

 private:
  const Job& job_;
  const Run& run_;
  ClusterDirectory cluster_;
  PatternValues values_;
};

}  // namespace allot::stream

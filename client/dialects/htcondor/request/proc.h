#pragma once

#include <optional>
#include <set>
#include <string>

#include "client/dialects/htcondor/description/macros.h"
#include "client/dialects/htcondor/request/starter.h"
#include "common/model/job.h"
#include "common/options/option.h"

namespace allot::htcondor {

// An attribute of a job's ad is a label with this before its name, and an expression as its value.
inline constexpr char attribute_mark = '+';

// The label of a job with leave_in_queue = true.
inline constexpr const char* left_in_queue_label = "+LeaveJobInQueue";

// Turns the commands of a submit file, as its macros stand, into a request.
class ProcBuilder {
 public:
  ProcBuilder(Macros& macros, bool checks_files);
  ProcBuilder(const ProcBuilder&) = delete;  // the commands point into it
  ProcBuilder& operator=(const ProcBuilder&) = delete;

  // Every command of a submit file, by its names in lower case.
  [[nodiscard]] const Options& commands() const { return commands_; }

  // Notes which commands are defined. Call it whenever that may have changed.
  void find_defined_commands();
  Result<JobRequest> build();

  // Of the latest build.
  [[nodiscard]] const std::string& inherited_variables() const { return proc_.getenv; }
  [[nodiscard]] std::optional<std::uint32_t> running_limit() const { return proc_.running_limit; }
  // Of all builds.
  [[nodiscard]] const std::set<std::string>& warnings() const { return warnings_; }

 private:
  struct Proc {
    JobRequest job;
    Part part;
    Invocation run;
    Remarks remarks;
    std::string directory;
    std::string log;
    std::string getenv;  // globs
    std::optional<std::uint32_t> machines;
    std::optional<std::uint32_t> running_limit;
    bool transfers_executable = true;
    std::string proxy;
    bool is_java = false;
    Words jars;
    Words java_options;
    bool needs_image = false;
    std::string image_url;
    std::string container_target;
  };

  Options resource_commands();
  Options job_commands();
  Options container_commands();
  Options process_commands();
  Options transfer_commands();
  Options policy_commands();

  [[nodiscard]] Ad ad();
  Result<Value> value_of(std::string_view text);
  Result<std::optional<std::int64_t>> amount_of(std::string_view text, std::int64_t least = 0);
  Result<bool> truth_of(std::string_view text);
  Result<std::optional<Megabytes>> size_of(std::string_view text, bool in_kilobytes = false);
  Result<> require(const std::string& expression);
  Result<> limit_time(const Given& given);
  Result<> set_universe(const Given& given);
  // For an expression that HTCondor evaluates as the job goes on: it draws a warning unless it is `usual`.
  Result<> apply_policy(const Given& given, bool usual, bool may_limit_time);
  Result<> apply_open_ended(const Macros::Definition& definition);
  Result<> place_in_container();
  Result<> locate_files();
  Result<> start_through_java();
  void name_proxy();

  Macros& macros_;
  bool checks_files_;
  std::string submit_directory_;
  Proc proc_;
  Options commands_;
  Words defined_commands_;
  Labels overridden_;  // each with the name that wins
  Words open_ended_;   // MY.name and request_name
  std::set<std::string> warnings_;
};

}  // namespace allot::htcondor

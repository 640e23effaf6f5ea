#pragma once

#include <optional>
#include <string>

#include "client/dialects/site_names.h"
#include "client/dialects/torque/commands.h"
#include "client/dialects/torque/submit/resources.h"
#include "client/dialects/torque/submit/staging.h"

namespace allot::torque {

// What qsub's options say, and the job that they make of a script.
class Request {
 public:
  Options options();
  // Call it once. `server` is the pattern for the server's name in the job's id.
  Result<Translation> translate(const Script& script, const CommandLine& line, const std::string& server = "{cluster}");

  // For qsub itself.
  bool quiet = false;
  bool block = false;
  bool interactive = false;
  bool runs_operand = false;

 private:
  enum class Join { none, into_output, into_error };

  Options resource_options();
  Options ordering_options();
  Options process_options();
  Options other_options();
  Options attributes();

  Result<> add_resources(const Given& given);
  Result<> add_extensions(const Given& given);
  Result<> add_attributes(const Given& given);
  Result<> set_array(const Given& given);
  Result<> set_join(const Given& given);

  [[nodiscard]] Labels variables(const std::string& server) const;
  [[nodiscard]] std::string stream_path(const std::string& named, char letter, const Labels& variables) const;
  Result<Context> context(const std::string& server);
  void set_launch(const Script& script, const Words& arguments, const Labels& variables);

  JobRequest job_;
  ResourceList resources_;
  Staging staging_;
  SiteNames names_;
  Remarks remarks_;
  std::string project_;
  bool whole_nodes_ = false;
  bool pro_array_ = false;

  std::string directory_;
  std::string work_directory_;
  std::string output_;
  std::string error_;
  Join join_ = Join::none;
  bool inherit_ = false;
  Words exports_;
  std::optional<std::uint32_t> umask_;
};

}  // namespace allot::torque

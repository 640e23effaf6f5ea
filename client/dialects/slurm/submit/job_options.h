#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/dialects/dialect.h"
#include "client/dialects/slurm/shape.h"
#include "client/dialects/slurm/submit/components.h"
#include "client/dialects/slurm/submit/container_options.h"
#include "client/dialects/slurm/submit/placement.h"

namespace allot::slurm {

// The options that sbatch, srun and salloc share, and the job that they describe.
class JobOptions {
 public:
  [[nodiscard]] Options table();
  // For the two commands that pass an environment on.
  [[nodiscard]] Options environment_table();

  // As apply_options(), but only a bad time or size is Fault::usage: sbatch has an exit code for those.
  Result<> apply(const Options& options, std::span<const Given> given);
  // The components share all but their shapes and partitions. Where they differ, the first has its way.
  Result<> apply(const Options& options, const Components& components);

  // Applies --export and its kin.
  Result<> adjust(Context& context) const;
  [[nodiscard]] Result<std::string> directory() const;
  // One job, in this shell's context and with Slurm's variables.
  Result<Translation> translate(std::string default_name);

  JobRequest job;
  Shape shape;
  std::vector<Shape> shapes;  // of all the components, if there are several
  Distribution distribution;
  std::string node_list_text;
  std::optional<std::uint32_t> tasks_in_all;  // once it is translated, where those are more than the job holds cpus for
  Remarks remarks;
  Words assignments;  // NAME=value, set whatever --export says, and below its own

 private:
  Options size_table();
  Options gpu_table();
  Options node_table();
  Options queue_table();

  Result<> add_mail_types(std::string_view list);
  Result<> set_tres_per_task(std::string_view list);
  Result<> set_socket_layout(std::string_view layout);
  Result<> set_node_list(const std::string& text);
  Result<> set_hint(std::string_view hint);
  Result<> set_threads_per_core(std::string_view count);
  Result<> set_least_time(std::string_view text);
  [[nodiscard]] Result<> check_deadline() const;
  [[nodiscard]] bool wants_login() const;
  Labels overcommit();
  Result<Labels> join_components();

  std::vector<Words> partitions_;  // beside `shapes`
  ContainerOptions container_;
  std::string directory_;
  std::string export_ = "ALL";
  std::optional<std::string> export_file_;
  std::optional<Words> propagated_limits_;
  bool from_login_ = false;
  std::string qos_;
};

}  // namespace allot::slurm

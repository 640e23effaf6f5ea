#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/dialects/dialect.h"
#include "client/dialects/slurm/shape.h"

namespace allot::slurm {

// The options that sbatch, srun and salloc share, and the job that they describe.
class JobOptions {
 public:
  [[nodiscard]] Options table();
  // For the two commands that pass an environment on.
  [[nodiscard]] Options environment_table();

  // As apply_options(), but only a bad time or size is Fault::usage: sbatch has an exit code for those.
  Result<> apply(const Options& options, std::span<const Given> given);

  // Applies --export and its kin.
  Result<> adjust(Context& context) const;
  [[nodiscard]] Result<std::string> directory() const;
  // One job, in this shell's context and with Slurm's variables.
  Result<Translation> translate(std::string default_name);

  JobRequest job;
  Shape shape;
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

  std::string directory_;
  std::string export_ = "ALL";
  std::optional<std::string> export_file_;
  std::optional<Words> propagated_limits_;
  bool login_basics_ = false;
};

}  // namespace allot::slurm

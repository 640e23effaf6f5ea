#include "client/library/context.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/steps/mpi.h"
#include "common/system/assumed_shell.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr const char* declared_variables = "ALLOT_JOB_VARIABLES";

// What a node sets for every job or task, whatever its dialect. ALLOT_DIR and PMIX_MCA_* are the user's.
constexpr auto node_variables = std::to_array<std::string_view>({
    "ALLOT_*",
    "TMPDIR",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "OMPI_MCA_plm",
    "OMPI_MCA_plm_rsh_agent",
    "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_hwloc_base_binding_policy",
    "PRTE_MCA_plm",
    "PRTE_MCA_plm_ssh_agent",
    "PRTE_MCA_prte_default_hostfile",
    "PRTE_MCA_hwloc_default_binding_policy",
    "HYDRA_ENV",
    "HYDRA_LAUNCHER",
    "HYDRA_LAUNCHER_EXEC",
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_ENV",
    "I_MPI_HYDRA_BOOTSTRAP",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC",
    "I_MPI_HYDRA_HOST_FILE",
    "PMI_*",
    "PMIX_*",
});

std::string_view name_in(std::string_view assignment) { return assignment.substr(0, assignment.find('=')); }

void forget_enclosing_job(std::vector<std::string>& environment) {
  const std::vector<std::string> declared = words(environment_variable(declared_variables).value_or(""));
  std::erase_if(environment, [&](const std::string& assignment) {
    const std::string_view name = name_in(assignment);
    return name != "ALLOT_DIR" && !name.starts_with("PMIX_MCA_") &&
           (std::ranges::find(declared, name) != declared.end() ||
            std::ranges::any_of(node_variables, [&](std::string_view glob) { return glob_matches(glob, name); }));
  });
}

// umask() tells it only by changing it, which the other threads of a program that links the library would feel.
std::uint32_t own_umask() { return static_cast<std::uint32_t>(process_status(::getpid(), "Umask", 8).value_or(077)); }

}  // namespace

std::vector<SoftLimit> soft_limits() {
  std::vector<SoftLimit> limits;
  for (std::uint32_t resource = 0; resource < RLIM_NLIMITS; ++resource) {
    if (rlimit limit{}; ::getrlimit(static_cast<int>(resource), &limit) == 0) {
      limits.push_back({.resource = resource, .value = limit.rlim_cur});
    }
  }
  return limits;
}

std::vector<std::string> whole_environment() {
  if (const AssumedShell* assumed = AssumedShell::present()) {
    return assumed->environment;
  }
  std::vector<std::string> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {  // clearenv() leaves it null
    if (const std::string_view assignment{*entry}; assignment.contains('=') && !assignment.starts_with('=')) {
      environment.emplace_back(assignment);
    }
  }
  return environment;
}

Context capture_context() {
  const AssumedShell* assumed = AssumedShell::present();
  Context context{.environment = whole_environment(),
                  .umask = assumed != nullptr ? assumed->owner.umask : own_umask(),
                  .limits = assumed != nullptr ? std::vector<SoftLimit>{} : soft_limits()};
  // A login's is a few megabytes, and fast networks lock far more.
  std::erase_if(context.limits, [](const SoftLimit& limit) { return limit.resource == RLIMIT_MEMLOCK; });
  if (environment_variable("ALLOT_JOB_ID")) {
    forget_enclosing_job(context.environment);
  }
  return context;
}

void drop_environment(Context& context) {
  std::erase_if(context.environment, [](const std::string& assignment) { return name_in(assignment) != "ALLOT_DIR"; });
  context.login_basics = true;
}

std::optional<std::string> find_variable(const Context& context, std::string_view name) {
  const auto found = std::ranges::find(context.environment, name, name_in);
  return found == context.environment.end() ? std::nullopt : std::optional{found->substr(name.size() + 1)};
}

void set_variable(Context& context, std::string_view name, std::string_view value) {
  std::string assignment = fmt::format("{}={}", name, value);
  std::erase_if(context.environment, [&](const std::string& other) { return name_in(other) == name_in(assignment); });
  context.environment.push_back(std::move(assignment));
}

Result<> export_variable(Context& context, std::string_view assignment) {
  const std::string name{name_in(assignment)};
  if (name.empty()) {
    return fail({.cause = fmt::format("'{}' names no variable", assignment), .remedy = "write NAME=value"});
  }
  if (name.size() < assignment.size()) {
    set_variable(context, name, assignment.substr(name.size() + 1));
  } else if (const char* value = find_in_environment(name.c_str())) {
    set_variable(context, name, value);
  }
  return {};
}

void give_mpirun_every_cpu(Context& context) {
  context.files["allot-slots"] = "{each cpu||{node}\n}";
  for (const char* name : steps::host_file_variables) {
    if (!find_variable(context, name)) {
      context.variables[name] = "{run_dir}/allot-slots";
    }
  }
}

void declare_job_variables(Submission& submission) {
  std::set<std::string> names;
  for (const JobRequest& job : submission.jobs) {
    for (const auto& [name, pattern] : job.launch.variables) {
      names.insert(name);
    }
  }
  for (const auto& [name, pattern] : submission.payload.context.optional_variables) {
    names.insert(name);
  }
  Labels& variables = submission.payload.context.variables;
  for (const auto& [name, pattern] : variables) {
    names.insert(name);
  }
  if (!names.empty()) {
    variables[declared_variables] = pattern_literal(join(std::vector(names.begin(), names.end()), " "));
  }
}

}  // namespace allot

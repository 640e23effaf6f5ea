#include "client/commands/import/hooks.h"

#include "client/commands/import/table.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/units.h"

namespace allot::importing {
namespace {

// Without these, an epilog's `rm -r /scratch/$SLURM_JOB_ID` would remove every job's files.
constexpr std::string_view slurms_variables =
    "export SLURM_JOB_ID=$ALLOT_TASK_NUMBER SLURM_JOBID=$ALLOT_TASK_NUMBER SLURM_JOB_USER=\"$ALLOT_USER\" "
    "SLURM_JOB_UID=$ALLOT_UID SLURM_UID=$ALLOT_UID SLURMD_NODENAME=$ALLOT_NODE; ";

Result<std::string> program_path(const Entry& entry, const std::string& directory) {
  std::string path = path_from(directory, entry.value);
  if (printable(path) != path) {
    return fail("{}: {} is not the path of a program", entry.place, in_quotes(entry.value));
  }
  return path;
}

// Slurm runs what a pattern matches from the last name to the first.
std::string command_for(const std::string& path) {
  if (path.find_first_of("*?[") == std::string::npos) {
    return shell_quoted(path);
  }
  return fmt::format(R"((set --; for p in {}; do [ -e "$p" ] && set -- "$p" "$@"; done; for p; do "$p" || exit; done))",
                     backslashed(path, " \"#$&'();<>\\`{|}~"));
}

Result<> add_job_hook(Source& source, std::string_view key, const std::string& directory, TomlTable& hooks) {
  std::vector<std::string> commands;
  for (const Entry* entry : source.take_all(key)) {
    commands.push_back(command_for(TRY(program_path(*entry, directory))));
    source.remark(*entry,
                  "carried over, but check the program: of Slurm's variables it gets only the job's id, user and "
                  "node, and it is ended after `hooks.timeout`");
  }
  if (!commands.empty()) {
    hooks.add_text(key, std::string{slurms_variables} + join(commands, " && "));
  }
  return {};
}

Result<Duration> interval_in(const Entry* entry) {
  if (entry == nullptr) {
    return Duration::zero();
  }
  return std::chrono::seconds{TRY(from(*entry, parse_count(entry->value)))};
}

Result<> add_health(Source& source, const Record& cluster, const std::string& directory, TomlTable& hooks) {
  const Entry* program = source.take(cluster, "HealthCheckProgram");
  const Duration interval = TRY(interval_in(source.take(cluster, "HealthCheckInterval")));
  if (program != nullptr && interval == Duration::zero()) {
    source.remark(*program, "left out, since it has no HealthCheckInterval");
  } else if (program != nullptr) {
    hooks.add_text("health", shell_quoted(TRY(program_path(*program, directory))));
    hooks.add_text("health_interval", format_duration(interval));
    source.remark(*program, "carried over, but check the program: here its exit code drains the node");
  }
  return {};
}

}  // namespace

Result<std::string> hooks_text(Source& source, const std::string& directory) {
  const Record cluster = source.cluster();
  TomlTable hooks{"[hooks]"};
  TRY(add_job_hook(source, "prolog", directory, hooks));
  TRY(add_job_hook(source, "epilog", directory, hooks));
  TRY(add_health(source, cluster, directory, hooks));
  if (const Duration limit = TRY(interval_in(source.take(cluster, "PrologEpilogTimeout"))); limit > Duration::zero()) {
    hooks.add_text("timeout", format_duration(limit));
  }
  return hooks.text();
}

Result<std::string> power_text(Source& source, const std::string& directory) {
  const Record cluster = source.cluster();
  const Entry* idle = source.take(cluster, "SuspendTime");
  const Entry* sleep = source.take(cluster, "SuspendProgram");
  const Entry* wake = source.take(cluster, "ResumeProgram");
  // -1 and INFINITE turn it off.
  const bool is_on = idle != nullptr && sleep != nullptr && wake != nullptr && parse_count(idle->value);
  const bool has_exceptions =
      std::ranges::any_of(std::array{"SuspendExcNodes", "SuspendExcParts"}, [&](const char* key) {
        const Entry* exception = source.take(cluster, key);
        if (exception != nullptr) {
          source.remark(*exception, "left out; `nodes` under [power] says which may sleep");
        }
        return exception != nullptr;
      });
  const bool varies = std::ranges::any_of(source.conf(), [](const Line& line) {
    return section_of(line) == Section::partition &&
           std::ranges::any_of(line, [](const Entry& entry) { return equal_ignoring_case(entry.key, "SuspendTime"); });
  });
  if (!is_on || has_exceptions || varies) {
    for (const Entry* entry : {idle, sleep, wake}) {
      if (entry != nullptr) {
        source.remark(*entry, is_on ? "left out, so that no node sleeps that should not; write [power] by hand"
                                    : "left out, since [power] needs a SuspendTime and both programs");
      }
    }
    return "";
  }
  TomlTable power{"[power]"};
  power.add_text("idle", format_duration(std::max<Duration>(TRY(interval_in(idle)), std::chrono::seconds{1})));
  for (const auto& [key, program] : {std::pair{"sleep", sleep}, {"wake", wake}}) {
    power.add_text(key, shell_quoted(TRY(program_path(*program, directory))) + " \"$ALLOT_NODE\"");
    source.remark(*program, "carried over, but check the program: it runs as the master's user, once for each node");
  }
  if (const Duration limit = TRY(interval_in(source.take(cluster, "ResumeTimeout"))); limit > Duration::zero()) {
    power.add_text("timeout", format_duration(limit));
  }
  return power.text();
}

}  // namespace allot::importing

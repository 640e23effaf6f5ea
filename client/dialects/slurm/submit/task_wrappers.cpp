#include "client/dialects/slurm/submit/task_wrappers.h"

#include "client/options/directives.h"
#include "common/model/array.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

Words through_shell(std::string script, const Words& arguments) {
  Words command{"/bin/sh", "-c", std::move(script), "srun"};
  extend(command, arguments);
  return command;
}

// %t is the task's rank, and %o its place among the line's ranks.
std::string shell_word(std::string_view word) {
  std::string text;
  for (std::size_t from = 0, at = 0; at <= word.size(); ++at) {
    const std::string_view code = word.substr(at, 2);
    if (code == "%t" || code == "%o" || code.empty()) {
      text += shell_quoted(word.substr(from, at - from)) + (code == "%t" ? "$rank" : code == "%o" ? "$offset" : "");
      from = at + 2;
    }
  }
  return text;
}

Result<std::string> shell_lines(const Words& line) {
  if (line.size() < 2) {
    return fail("there is no program after the ranks");
  }
  const std::string command = join(std::span{line}.subspan(1), " ", shell_word);
  if (line.front() == "*") {
    return fmt::format("offset=$rank; exec {} \"$@\"\n", command);
  }
  const Array ranks = TRY(parse_array(line.front()));
  std::string lines;
  for (std::uint32_t before = 0; const Stride& stride : ranks.indices.strides) {
    lines += fmt::format(
        "[ $((rank >= {0} && rank <= {1} && (rank - {0}) % {2} == 0)) = 1 ] && "
        "offset=$(({3} + (rank - {0}) / {2})) && exec {4} \"$@\"\n",
        stride.first, stride.last, stride.step, before, command);
    before += (stride.last - stride.first) / stride.step + 1;
  }
  return lines;
}

}  // namespace

Result<Words> command_by_rank(std::string_view file, const Words& more_arguments) {
  std::string script = "rank=$SLURM_PROCID\n";
  for (std::size_t number = 0; const std::string_view text : lines_of(file)) {
    ++number;
    const Result<Words> line = split_directive(text);
    if (line && line->empty()) {
      continue;
    }
    const std::string place = fmt::format("line {} of the --multi-prog file", number);
    script += TRY(within(place, line ? shell_lines(*line) : fail(line.error())));
  }
  return through_shell(script + "echo \"srun: the --multi-prog file has no program for task $rank\" >&2; exit 1",
                       more_arguments);
}

Words command_by_rank(const std::vector<RanksCommand>& commands) {
  std::string script;
  for (std::uint32_t end = 0; const auto& [tasks, command, variables] : commands) {
    script += fmt::format("if [ \"$SLURM_PROCID\" -lt {} ]; then\n", end += tasks);
    for (const auto& [name, value] : variables) {
      script += fmt::format("export {}={}\n", name, shell_quoted(value));
    }
    script += fmt::format("exec {}\nfi\n", join(command, " ", shell_quoted));
  }
  return through_shell(std::move(script), {});
}

// The shell's own names are long, since a variable of the user's would be changed. With an epilog the shell stays, and
// outlasts the signals that reach the task's group.
Words between_task_hooks(const Words& command, const std::string& prolog, const std::string& epilog) {
  std::string script;
  if (!prolog.empty()) {
    script = fmt::format("allot_said=$({} </dev/null) || exit\n", shell_quoted(prolog)) +
             R"sh(while read -r allot_verb allot_rest; do
  case $allot_verb in
    export) export "$allot_rest" ;;
    unset) unset "$allot_rest" ;;
    print) printf '%s\n' "$allot_rest" ;;
  esac
done <<END
$allot_said
END
)sh";
  }
  script += epilog.empty()
                ? R"(exec "$@")"
                : fmt::format(
                      R"(trap : INT TERM HUP QUIT USR1 USR2; "$@"; allot_status=$?; {} </dev/null; exit $allot_status)",
                      shell_quoted(epilog));
  return through_shell(std::move(script), command);
}

}  // namespace allot::slurm

#include "client/dialects/htcondor/request/starter.h"

#include <algorithm>

#include "client/dialects/htcondor/description/placeholders.h"
#include "common/system/files.h"
#include "common/system/process.h"

namespace allot::htcondor {

// `command -p` finds the standard tools whatever PATH the job has.
const std::string_view starter_script = R"sh(
condor_home=$PWD condor_inputs=/ condor_status=0

condor_copy() { # FROM TO, where a FROM that ends in / means its contents
  command -p mkdir -p -- "$(command -p dirname -- "$2")" &&
    command -p cp -RL --preserve=mode,timestamps --remove-destination -T -- "$1" "$2"
}
condor_fetch() {
  condor_copy "$1" "$TMPDIR/$2" || exit
}
condor_enter() {
  cd "$TMPDIR" || exit
  for condor_file in * .*; do condor_inputs=$condor_inputs$condor_file/; done
  : >.condor_started
}
condor_repeat() { # CODE COMMAND..., for as long as it exits with that code
  condor_code=$1
  shift
  while "$@"; condor_status=$?; [ "$condor_status" = "$condor_code" ]; do :; done
  return "$condor_status"
}
condor_return() {
  if ! (cd "$condor_home" && condor_copy "$TMPDIR/$1" "$2") && [ "$condor_status" = 0 ]; then condor_status=1; fi
}
condor_return_new() {
  for condor_file in * .*; do
    if [ ! -f "$condor_file" ] || [ "$condor_file" = .condor_started ]; then continue; fi
    case $condor_inputs in */"$condor_file"/*) if [ "$condor_file" -ot .condor_started ]; then continue; fi ;; esac
    condor_target=$condor_file
    condor_remap "$condor_file"
    condor_return "$condor_file" "$condor_target"
  done
}

condor_commands=$_CONDOR_COMMANDS
unset _CONDOR_COMMANDS
eval "$condor_commands"
)sh";

namespace {

// Always in quotes, so that a placeholder can be replaced by a variable.
std::string shell_word(std::string_view text) {
  return "'" + replaced(replaced(text, "'", R"('\'')"), node_placeholder, R"('"$_CONDOR_PROCNO"')") + "'";
}

std::string place_of(const std::string& path, bool keeps_paths) {
  if (keeps_paths && !path.starts_with('/') && !path.contains("..")) {
    return path;
  }
  return path.ends_with('/') ? "." : base_name(path);
}

std::string return_commands(const Invocation& run) {
  std::string text;
  if (run.outputs) {
    for (const std::string& path : *run.outputs) {
      const std::string place = place_of(path, run.keeps_paths);
      const auto remap = run.remaps.contains(path) ? run.remaps.find(path) : run.remaps.find(place);
      text += fmt::format("condor_return {} {}\n", shell_word(path),
                          shell_word(remap == run.remaps.end() ? place : remap->second));
    }
    return text;
  }
  for (const auto& [name, target] : run.remaps) {
    text += fmt::format("{}) condor_target={} ;; ", shell_word(name), shell_word(target));
  }
  return fmt::format("condor_remap() {{ case $1 in {}esac; }}\ncondor_return_new\n", text);
}

// The streams that have $(Node) in their names.
std::string redirections(const Invocation& run) {
  const auto redirect = [](std::string_view sign, const std::string& path) {
    return path.contains(node_placeholder) ? fmt::format(" {}{}", sign, shell_word(path)) : "";
  };
  const bool joined = run.error == run.output && run.error.contains(node_placeholder);
  return redirect("<", run.input) + redirect(">", run.output) + (joined ? " 2>&1" : redirect("2>", run.error));
}

std::string commands_of(const Invocation& run) {
  std::string text;
  std::string command = shell_word(run.executable);
  if (run.copies_executable) {
    // Not by condor_fetch, which the shells of a parallel job do not have.
    const std::string copy = "\"$TMPDIR\"/" + shell_word(base_name(run.executable));
    text = fmt::format("command -p cp --preserve=mode,timestamps -- {0} {1} || exit\ncommand -p chmod u+x {1}\n",
                       command, copy);
    command = copy;
  }
  for (const std::string& argument : run.arguments) {
    command += " " + shell_word(argument);
  }
  if (run.on_every_node) {
    const std::string task =
        fmt::format("export _CONDOR_PROCNO=$ALLOT_RANK\n{}exec {}{}", text, command, redirections(run));
    return fmt::format("exec {} run -- /bin/sh -c {}\n", shell_word(sibling_program("allot")), shell_word(task));
  }
  if (run.restart_code) {
    command = fmt::format("condor_repeat {} {}", *run.restart_code, command);
  }
  if (!run.in_scratch) {
    return fmt::format("{}{}{}\n", text, run.restart_code ? "" : "exec ", command);
  }
  for (const std::string& path : run.inputs) {
    text += fmt::format("condor_fetch {} {}\n", shell_word(path), shell_word(place_of(path, run.keeps_paths)));
  }
  return fmt::format("{}condor_enter\n{}\ncondor_status=$?\n{}exit $condor_status\n", text, command,
                     return_commands(run));
}

}  // namespace

bool Invocation::moves_files(const std::string& directory) const {
  const auto moves = [&](const std::string& path) {
    const std::string place = place_of(path, keeps_paths);
    return path != place && path != "./" + place && path != path_from(directory, place);
  };
  return !remaps.empty() || std::ranges::any_of(inputs, moves) || (outputs && std::ranges::any_of(*outputs, moves));
}

void Invocation::apply_to(Launch& launch) const {
  const auto stream = [&](const std::string& path) {
    return on_every_node && path.contains(node_placeholder) ? "/dev/null" : placeholders_as_pattern(path);
  };
  launch.input = stream(input);
  launch.output = stream(output);
  launch.error = error == output ? "" : stream(error);
  launch.arguments = {placeholders_as_macros(executable)};
  std::ranges::transform(arguments, std::back_inserter(launch.arguments), placeholders_as_macros);
  const bool direct = !on_every_node && !in_scratch && !copies_executable && !restart_code &&
                      !has_placeholders(executable) && std::ranges::none_of(arguments, has_placeholders);
  launch.program = direct ? Program::command : Program::script;
  if (!direct) {
    launch.variables["_CONDOR_COMMANDS"] = placeholders_as_pattern(commands_of(*this));
  }
}

}  // namespace allot::htcondor

#include "client/dialects/htcondor/request/starter.h"

#include <algorithm>

#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/transfer.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"

namespace allot::htcondor {

const std::string_view starter_script = R"sh(
condor_repeat() { # CODE COMMAND..., for as long as it exits with that code
  condor_code=$1
  shift
  while "$@"; condor_status=$?; [ "$condor_status" = "$condor_code" ]; do :; done
  return "$condor_status"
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
  if (is_url(path)) {
    return base_name(path.substr(0, path.find_first_of("?#")));
  }
  if (keeps_paths && !path.starts_with('/') && !path.contains("..")) {
    return path;
  }
  return path.ends_with('/') || base_name(path) == ".." ? "." : base_name(path);
}

std::vector<FetchedFiles> fetched_by(const Invocation& run) {
  std::vector<FetchedFiles> fetch;
  const auto add = [&](Pick pick, const std::string& source, const std::string& target) {
    const bool goes_elsewhere = !run.destination.empty() && !is_url(target);
    fetch.push_back(
        {pick, placeholders_as_pattern(source),
         placeholders_as_pattern(goes_elsewhere ? run.destination + "/" + (target == "." ? "" : target) : target)});
  };
  for (const std::string& path : run.outputs.value_or(Words{})) {
    const std::string place = place_of(path, run.keeps_paths);
    const auto remap = run.remaps.contains(path) ? run.remaps.find(path) : run.remaps.find(place);
    add(Pick::required, path, remap == run.remaps.end() ? place : remap->second);
  }
  if (!run.outputs) {
    for (const auto& [name, target] : run.remaps) {
      add(Pick::optional, name, target);
    }
    add(Pick::new_files, ".", ".");
  }
  return fetch;
}

Transfer transfer_of(const Invocation& run) {
  Transfer transfer{.fetch = fetched_by(run)};
  const auto send = [&](const std::string& path, const std::string& place, bool executable) {
    transfer.send.push_back({.source = placeholders_as_pattern(path),
                             .name = placeholders_as_pattern(place),
                             .may_come_later = true,
                             .executable = executable});
  };
  for (const std::string& path : run.inputs) {
    send(path, place_of(path, run.keeps_paths), false);
  }
  if (run.copies_executable) {
    send(run.executable, base_name(run.executable), true);
  }
  return transfer;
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
  if (run.in_scratch) {
    text = "export TMPDIR=\"$PWD\" TMP=\"$PWD\" TEMP=\"$PWD\" _CONDOR_SCRATCH_DIR=\"$PWD\" _CONDOR_JOB_IWD=\"$PWD\"\n";
    command = run.copies_executable ? "\"$PWD\"/" + shell_word(base_name(run.executable)) : command;
  } else if (run.copies_executable) {
    // `command -p` finds the standard tools whatever PATH the job has.
    const std::string copy = "\"$TMPDIR\"/" + shell_word(base_name(run.executable));
    text = fmt::format("command -p cp -p -- {0} {1} || exit\ncommand -p chmod u+x {1}\n", command, copy);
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
  return fmt::format("{}{}{}\n", text, run.restart_code ? "" : "exec ", command);
}

}  // namespace

bool Invocation::moves_files(const std::string& directory) const {
  const auto moves = [&](const std::string& path) {
    const std::string place = place_of(path, keeps_paths);
    return path != place && path != "./" + place && path != path_from(directory, place);
  };
  return !remaps.empty() || std::ranges::any_of(inputs, moves) || (outputs && std::ranges::any_of(*outputs, moves));
}

bool Invocation::has_urls() const {
  const auto is_to_url = [](const auto& remap) { return is_url(remap.second); };
  return !destination.empty() || std::ranges::any_of(inputs, is_url) || std::ranges::any_of(remaps, is_to_url);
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
  if (in_scratch) {
    launch.transfer = transfer_of(*this);
  }
  const bool direct = !on_every_node && !in_scratch && !copies_executable && !restart_code &&
                      !has_placeholders(executable) && std::ranges::none_of(arguments, has_placeholders);
  launch.program = direct ? Program::command : Program::script;
  if (!direct) {
    launch.variables["_CONDOR_COMMANDS"] = placeholders_as_pattern(commands_of(*this));
  }
}

}  // namespace allot::htcondor

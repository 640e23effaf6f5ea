#include "worker/launch/command_line.h"

#include <algorithm>
#include <array>

#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/host/hook.h"

namespace allot::worker {
namespace {

std::vector<std::string> interpreter_of(std::string_view script) {
  if (script.starts_with("\177ELF")) {
    return {};
  }
  const auto lines = lines_of(script.substr(0, script.find('\n')));
  const auto line = !lines.empty() && lines[0].starts_with("#!") ? trim(lines[0].substr(2)) : "";
  if (line.empty()) {
    return {"/bin/sh"};
  }
  const auto blank = line.find_first_of(" \t");
  if (blank == std::string_view::npos) {
    return {std::string{line}};
  }
  return {std::string{line.substr(0, blank)}, std::string{trim(line.substr(blank))}};
}

// A login shell's profile resets PATH, and the job would lose srun or qstat. So the shell puts them back, and only
// then reads the script. False if it is no login shell.
bool keep_commands_through_login(std::vector<std::string>& command) {
  const bool is_bourne = command.size() == 2 && (command[0].ends_with("/bash") || command[0].ends_with("/sh"));
  const std::string& flags = command.back();
  const bool is_login =
      flags == "--login" || (flags.starts_with('-') && !flags.starts_with("--") && flags.contains('l'));
  if (!is_bourne || !is_login) {
    return false;
  }
  command.insert(command.end(), {"-c", R"(PATH=${ALLOT_COMMANDS:+$ALLOT_COMMANDS:}$PATH; . "$0")"});
  return true;
}

auto find_assignment(auto& environment, std::string_view prefix) {
  return std::ranges::find_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
}

}  // namespace

std::vector<std::string> script_command(const Launch& launch, std::string_view script, const std::string& path) {
  auto command = launch.shell.empty() ? interpreter_of(script) : std::vector{launch.shell};
  if (launch.sh_is_bash && !command.empty()) {
    const bool is_sh = command.front() == "/bin/sh" || command.front() == "/usr/bin/sh";
    const bool logs_in = keep_commands_through_login(command);
    if (is_sh && !launch.container && path_exists("/bin/bash")) {
      command.front() = "/bin/bash";
      if (!logs_in) {  // which it would not do under --posix
        command.insert(command.begin() + 1, "--posix");
      }
    }
  }
  command.push_back(path);
  command.insert(command.end(), launch.arguments.begin(), launch.arguments.end());
  return command;
}

std::vector<std::string> places_of(const std::string& program, const std::vector<std::string>& environment) {
  if (program.empty() || program.contains('/')) {
    return {program};
  }
  constexpr std::string_view prefix = "PATH=";
  const auto path = find_assignment(environment, prefix);
  auto places = split(path == environment.end() ? plain_path : std::string_view{*path}.substr(prefix.size()), ':');
  for (auto& place : places) {
    place = fmt::format("{}/{}", place.empty() ? "." : place, program);
  }
  return places;
}

std::string value_in(const std::vector<std::string>& environment, const std::string& name) {
  const auto found = find_assignment(environment, name + '=');
  return found == environment.end() ? "" : found->substr(name.size() + 1);
}

std::vector<SessionFile> session_files_in(const std::vector<std::string>& environment) {
  static constexpr auto before_path =
      std::to_array<std::string_view>({"XDG_RUNTIME_DIR=", "DBUS_SESSION_BUS_ADDRESS=unix:path=", "SSH_AUTH_SOCK=",
                                       "XAUTHORITY=", "KRB5CCNAME=FILE:", "KRB5CCNAME=", "TMP=", "TEMP=", "TEMPDIR="});
  std::vector<SessionFile> files;
  for (std::size_t at = 0; at < environment.size(); ++at) {
    for (const std::string_view prefix : before_path) {
      const std::string& entry = environment[at];
      if (entry.starts_with(prefix) && entry[prefix.size()] == '/') {
        const std::size_t end = prefix.starts_with("DBUS") ? entry.find_first_of(",;") : std::string::npos;
        files.push_back({.variable = at, .path = entry.substr(0, end).substr(prefix.size())});
      }
    }
  }
  return files;
}

void use_own_commands(std::vector<std::string>& environment, const std::string& programs) {
  constexpr std::string_view prefix = "ALLOT_COMMANDS=";
  const auto named = find_assignment(environment, prefix);
  if (named == environment.end() || !named->starts_with("ALLOT_COMMANDS=/")) {
    return;
  }
  const std::string theirs = named->substr(prefix.size());
  const std::string ours = path_from(parent_of(programs), "libexec/allot" + theirs.substr(theirs.rfind('/')));
  if (ours == theirs || !path_exists(ours)) {
    return;
  }
  for (std::string& entry : environment) {
    if (const std::size_t start = entry.find('=') + 1; entry.find(theirs, start) != std::string::npos) {
      std::vector<std::string> paths = split(entry.substr(start), ':');
      std::ranges::replace(paths, theirs, ours);
      entry = entry.substr(0, start) + join(paths, ":");
    }
  }
}

void append_to_path(std::vector<std::string>& environment, const std::string& programs) {
  const auto path = find_assignment(environment, "PATH=");
  if (path != environment.end() &&
      !fmt::format(":{}:", path->substr(path->find('=') + 1)).contains(":" + programs + ":")) {
    *path += ":" + programs;
  }
}

std::vector<std::string> merge_environment(const std::vector<std::string>& environment, const Labels& overrides,
                                           Labels defaults) {
  std::vector<std::string> merged;
  merged.reserve(environment.size() + overrides.size() + defaults.size());
  std::string name;
  for (const auto& entry : environment) {
    name.assign(entry, 0, entry.find('='));
    defaults.erase(name);
    if (!overrides.contains(name)) {
      merged.push_back(entry);
    }
  }
  const auto add = [&](const auto& variable) { merged.push_back(variable.first + '=' + variable.second); };
  for (const auto& variable : defaults) {
    if (!overrides.contains(variable.first)) {
      add(variable);
    }
  }
  std::ranges::for_each(overrides, add);
  return merged;
}

}  // namespace allot::worker

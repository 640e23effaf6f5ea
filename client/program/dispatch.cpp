#include "client/program/dispatch.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>

#include "client/commands/entries.h"
#include "client/dialects/dialect.h"
#include "client/output/console.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr int bad_usage_status = 2;

struct Candidate {
  const Dialect* dialect;
  const CommandEntry* entry;
};

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  if (length <= 0) {
    return std::nullopt;
  }
  return path_from(parent_of(path), {target.data(), static_cast<std::size_t>(length)});
}

// Several dialects have a qsub. The folder of the link decides, which a user's own link may lead to.
int run_dialect_command(const std::vector<Candidate>& candidates, const std::string& executed,
                        std::span<const std::string> arguments) {
  const std::string_view name = candidates.front().entry->name;
  if (candidates.size() == 1) {
    return run_command(*candidates.front().entry, name, arguments);
  }
  std::optional<std::string> link = path_from(current_directory().value_or("/"), executed);
  for (; link; link = link_target(*link)) {
    std::array<char, PATH_MAX> folder{};
    if (::realpath(parent_of(*link).c_str(), folder.data()) == nullptr) {
      break;
    }
    for (const Candidate& candidate : candidates) {
      if (base_name(folder.data()) == candidate.dialect->name) {
        return run_command(*candidate.entry, name, arguments);
      }
    }
  }
  complain(fmt::format("several dialects have a {}; choose one with eval \"$(allot env DIALECT)\"", name));
  return bad_usage_status;
}

int refuse_command(const std::string& word, const std::vector<CommandEntry>& commands, bool wants_help) {
  Words names;
  Words members;
  for (const CommandEntry& entry : commands) {
    const Words parts = words(entry.name);
    names.push_back(parts.front());
    if (parts.size() > 1 && parts.front() == word) {
      members.push_back(parts.back());
      if (wants_help) {
        print_text(members.size() > 1 ? "\n" : "");
        run_command(entry, fmt::format("allot {}", entry.name), Words{"--help"});
      }
    }
  }
  if (members.empty()) {
    complain(fmt::format("there is no command '{}'{}; `allot help all` lists them", word, did_you_mean(word, names)));
  } else if (wants_help) {
    return 0;
  } else {
    complain(fmt::format("`allot {}` needs one of: {}", word, join(members, ", ")));
  }
  return bad_usage_status;
}

int run_native_command(std::span<const std::string> arguments) {
  if (arguments.empty() || arguments.front() == "--help" || arguments.front() == "-h") {
    print_text(overview_text());
    flush_output();
    return arguments.empty() ? bad_usage_status : 0;
  }
  std::vector<CommandEntry> commands;
  for (const CommandGroup& group : native_commands()) {
    extend(commands, group.commands);
  }
  for (std::size_t length = std::min<std::size_t>(arguments.size(), 2); length > 0; --length) {
    const std::string name = arguments.front() == "--version" ? "version" : join(arguments.first(length), " ");
    if (const auto entry = std::ranges::find(commands, name, &CommandEntry::name); entry != commands.end()) {
      return run_command(*entry, "allot " + name, arguments.subspan(length));
    }
  }
  return refuse_command(arguments.front(), commands, arguments.back() == "--help" || arguments.back() == "-h");
}

}  // namespace

std::vector<CommandGroup> native_commands() {
  return {
      {"Running jobs", concatenated({{submit_command()}, step_commands()})},
      {"Working inside them",
       {notebook_command(), forward_command(), ssh_config_command(), tunnel_end_command(), ssh_proxy_command(),
        ssh_server_command(), ssh_shell_command()}},
      {"Watching them",
       {status_command(), why_command(), logs_command(), fetch_command(), wait_command(), events_command()}},
      {"Changing them", concatenated({control_commands(), {edit_command()}})},
      {"The cluster", concatenated({{top_command(), dashboard_command(), api_token_command(), nodes_command(),
                                     shares_command(), usage_command(), up_command(), down_command()},
                                    token_commands(),
                                    {join_command(), promote_command(), doctor_command()}})},
      {"For admins", concatenated({config_commands(),
                                   node_commands(),
                                   booking_commands(),
                                   maintenance_commands(),
                                   {backup_command()},
                                   master_program_commands()})},
      {"This program", program_commands()},
  };
}

int dispatch(std::string_view program, const std::string& executed, std::span<const std::string> arguments) {
  Patience::usual_tell = complain;
  std::vector<Candidate> candidates;
  if (const std::string name = base_name(program); name != "allot") {
    for (const Dialect* dialect : all_dialects()) {
      if (const auto entry = std::ranges::find(dialect->commands, name, &CommandEntry::name);
          entry != dialect->commands.end()) {
        candidates.push_back({dialect, &*entry});
      }
    }
  }
  return candidates.empty() ? run_native_command(arguments) : run_dialect_command(candidates, executed, arguments);
}

}  // namespace allot

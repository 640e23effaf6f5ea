#include "client/dialects/dialect.h"
#include "client/output/table.h"
#include "client/program/dispatch.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

class EnvCommand : public Command {
  Usage usage() override {
    return {.operands = "DIALECT",
            .description =
                "It prints commands for sh, bash or zsh, which replace any other dialect's. The dialects are "
                "slurm, torque, lsf, gridengine and htcondor.",
            .options = {honoured("--csh", "", "Print commands for csh or tcsh instead", assign(csh_, true))},
            .examples = {{R"-(eval "$(allot env slurm)")-", "sbatch, squeue and the rest now work in this shell"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one dialect", R"-(for example: eval "$(allot env slurm)")-");
    }
    const Dialect& dialect = *TRY(find_dialect(line.operands.front()));
    const std::string folder = commands_folder(dialect);
    if (!path_exists(folder)) {
      return fail({.cause = fmt::format("cannot make the commands' folder {}", folder),
                   .remedy = "set XDG_CACHE_HOME to a directory that you may write in"});
    }
    Words path = split(environment_variable("PATH").value_or("/usr/bin:/bin"), ':');
    std::erase_if(path, [&](const std::string& entry) { return entry.starts_with(parent_of(folder) + "/"); });
    path.insert(path.begin(), folder);

    Labels variables = dialect.environment == nullptr ? Labels{} : dialect.environment(folder);
    variables["PATH"] = join(path, ":");
    for (const auto& [name, value] : variables) {
      print_line("{} {}{}{};", csh_ ? "setenv" : "export", name, csh_ ? ' ' : '=', shell_quoted(value));
    }
    return 0;
  }

  bool csh_ = false;
};

class VersionCommand : public Command {
  Usage usage() override { return {.examples = {{"allot version"}}}; }

  Result<int> run(const CommandLine& /*line*/) override {
    print_line("allot {}", ALLOT_VERSION);
    return 0;
  }
};

std::string summary_line(const CommandEntry& entry, std::size_t name_width) {
  return entry.summary.empty() ? "" : fmt::format("  {}{}\n", padded(entry.name, name_width), entry.summary);
}

void print_all_commands() {
  constexpr std::size_t name_width = 20;
  std::vector<std::string> sections;
  for (const CommandGroup& group : native_commands()) {
    std::string& section = sections.emplace_back(painted(group.title, Colour::bold) + '\n');
    for (const CommandEntry& entry : group.commands) {
      section += summary_line(entry, name_width);
    }
  }
  print_text(join(sections, "\n"));
}

class HelpCommand : public Command {
  Usage usage() override {
    return {.operands = "[COMMAND | all]",
            .examples = {{"allot help submit"}, {"allot help all", "List every command"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands == Words{"all"}) {
      print_all_commands();
      return 0;
    }
    Words arguments = line.operands;
    arguments.emplace_back("--help");
    return dispatch("allot", "", arguments);
  }
};

// The reference pages under docs/ are this command's output.
class ReferenceCommand : public Command {
  Usage usage() override { return {.operands = "[DIALECT]"}; }

  Result<int> run(const CommandLine& line) override {
    const Dialect* dialect = line.operands.empty() ? nullptr : TRY(find_dialect(line.operands.front()));
    print_line("# {} commands and options\n", dialect == nullptr ? "Native" : dialect->title);
    print_line("This page is the output of `allot help options{}`, which reads the tables that the commands parse by.",
               dialect == nullptr ? "" : fmt::format(" {}", dialect->name));
    if (dialect != nullptr) {
      print_sections("", dialect->commands);
      return 0;
    }
    for (const CommandGroup& group : native_commands()) {
      print_sections("allot ", group.commands);
    }
    return 0;
  }

  static void print_sections(std::string_view lead, const std::vector<CommandEntry>& commands) {
    for (const CommandEntry& entry : commands) {
      if (!entry.summary.empty()) {
        print_text("\n" + help_markdown(fmt::format("{}{}", lead, entry.name), entry.summary, entry.make()->usage()));
      }
    }
  }
};

// Run by the build, since only the program knows its dialects' commands.
class MakeLinksCommand : public Command {
  Usage usage() override { return {}; }

  Result<int> run(const CommandLine& /*line*/) override {
    for (const Dialect* dialect : all_dialects()) {
      TRY(install_commands(*dialect));
    }
    return 0;
  }
};

}  // namespace

std::vector<CommandEntry> program_commands() {
  return {
      command<EnvCommand>("env", "Put another scheduler's commands on PATH"),
      command<VersionCommand>("version", "Print the version"),
      command<HelpCommand>("help", "Show a command's options and examples"),
      command<ReferenceCommand>("help options", ""),
      complete_command(),
      command<MakeLinksCommand>("make-links", ""),
  };
}

std::string overview_text() {
  constexpr std::size_t name_width = 10;
  std::vector<CommandEntry> all;
  for (const CommandGroup& group : native_commands()) {
    extend(all, group.commands);
  }
  std::string text = painted("Usage:", Colour::bold) + " allot COMMAND [OPTIONS]\n\n";
  text += "Runs batch jobs on a cluster of one node or a few hundred.\n\n";
  for (const std::string& name : words("submit run status logs why cancel wait attach notebook nodes top up env")) {
    text += summary_line(*std::ranges::find(all, name, &CommandEntry::name), name_width);
  }
  return text + fmt::format("\n{}\n", painted("Examples:", Colour::bold)) +
         "  allot submit --cpus 4 --time 2h job.sh\n"
         "  allot logs --help    # a command's options and examples\n"
         "  allot help all       # the other commands\n";
}

}  // namespace allot

// make-manuals BIN OUT: writes OUT/man1 and so on, from the commands' tables and the --help of the programs in BIN.
#include <array>
#include <map>

#include "client/dialects/dialect.h"
#include "client/program/dispatch.h"
#include "common/model/try.h"
#include "common/options/help.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"

namespace allot {
namespace {

struct Page {
  std::string name;
  int section = 1;
  std::string summary;
  std::string body;
};

struct Program {
  std::string_view name;
  std::string_view summary;
  bool has_help = true;
};

constexpr std::array programs{
    Program{"allot-master", "Keep a cluster's queue, and decide what runs where"},
    Program{"allot-worker", "Offer a host to a cluster, and run its jobs"},
    Program{"allot-web", "Serve the dashboard and its metrics"},
    Program{"allot-access", "Decide who may log in to a node"},
    Program{"allot-sendmail", "Send the master's mail from outside its sandbox"},
    Program{"allot-post", "Post one of the master's notices to a webhook"},
    Program{"allot-etcd", "Ask etcd which of a master and its standby may serve"},
    Program{"allot-supervisor", "Start one job, hold it to its limits and record its end", false},
    Program{"allot-container", "Have a job's container made, and take its processes into it", false},
    Program{"allot-pmi", "Introduce the ranks of an MPI program to each other", false},
    Program{"allot-stream", "Carry a job's files, output and connections between hosts", false},
    Program{"allot-rsh", "Take mpirun to the other nodes of a job", false},
    Program{"allot-ssh-shell", "Give an ssh session the environment of its job", false},
};

// As lines of text in roff, where nothing is a request and what is shown can be pasted into a shell.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes{{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'"', "\\(dq"},
                                                        {'`', "\\(ga"}, {'~', "\\(ti"}, {'^', "\\(ha"}};
  std::string escaped;
  for (const char letter : text) {
    escaped += letter == '.' && (escaped.empty() || escaped.ends_with('\n')) ? "\\&" : "";
    escaped += escapes.contains(letter) ? escapes.at(letter) : std::string_view{&letter, 1};
  }
  return escaped;
}

std::string heading(std::string_view title) { return fmt::format(".SH \"{}\"\n", roff(title)); }
std::string verbatim(std::string_view text) { return fmt::format(".PP\n.nf\n{}\n.fi\n", roff(trim(text))); }
std::string item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

Result<std::string> help_of(Words command) {
  command.emplace_back("--help");
  Pipe output = TRY(make_pipe());
  Process process = TRY(Process::start({.arguments = command, .descriptors = {-1, output.write.get(), 2}}));
  output.write.reset();
  const std::string help = TRY(read_all(output.read.get(), command.front()));
  return process.wait() == 0 ? Result<std::string>{verbatim(help)} : fail("{} failed", join(command, " "));
}

// With `headings`, the command has the page to itself.
std::string describe(const std::string& title, const CommandEntry& entry, bool headings) {
  const std::unique_ptr<Command> command = entry.make();
  const Usage usage = command->usage();
  const auto part = [&](std::string_view name) { return headings ? heading(name) : ".PP\n"; };
  std::string text = heading(headings ? "SYNOPSIS" : title) + fmt::format("\\fB{}\\fR\n", roff(synopsis(title, usage)));
  text += part("DESCRIPTION") + roff(trim(fmt::format("{}. {}", entry.summary, usage.description))) + '\n';
  text += usage.options.empty() || !headings ? "" : heading("OPTIONS");
  std::string_view section;
  for (const Option& option : usage.options) {
    if (std::exchange(section, option.section) != option.section) {
      text += fmt::format(".SS \"{}\"\n", roff(section.empty() ? "Other options" : section));
    }
    text += item(spelling(option), meaning(option));
  }
  text += usage.examples.empty() || !headings ? "" : heading("EXAMPLES");
  for (const Example& example : usage.examples) {
    text += verbatim(example.meaning.empty() ? std::string{example.command}
                                             : fmt::format("# {}\n{}", example.meaning, example.command));
  }
  return text;
}

// `allot config apply` and `allot config show` share allot-config(1).
Result<std::vector<Page>> command_pages(const std::string& bin) {
  std::map<std::string, std::vector<CommandEntry>> by_first_word;
  for (const CommandGroup& group : native_commands()) {
    for (const CommandEntry& entry : group.commands) {
      if (!entry.summary.empty()) {
        by_first_word[words(entry.name).front()].push_back(entry);
      }
    }
  }
  std::vector<Page> pages;
  for (const auto& [word, entries] : by_first_word) {
    Page& page = pages.emplace_back("allot-" + word, 1, std::string{entries.front().summary});
    for (const CommandEntry& entry : entries) {
      page.body += describe(fmt::format("allot {}", entry.name), entry, entries.size() == 1);
      // Its options are those of the program that it hands them to.
      if (entry.make()->usage().syntax.style == Style::operands_only) {
        page.body += heading("OPTIONS") + TRY(help_of({path_from(bin, "allot"), word}));
      }
    }
  }
  return pages;
}

// One page for all its commands, since sbatch(1) and qsub(1) are the real schedulers' to install.
Page dialect_page(const Dialect& dialect) {
  Page page{fmt::format("allot-{}", dialect.name), 7, fmt::format("The commands of {}, on allot", dialect.title)};
  page.body = heading("SYNOPSIS") + verbatim(fmt::format("eval \"$(allot env {})\"", dialect.name));
  for (const CommandEntry& entry : dialect.commands) {
    page.body += entry.summary.empty() ? "" : describe(std::string{entry.name}, entry, false);
  }
  return page;
}

Result<Page> program_page(const std::string& bin, const Program& program) {
  Page page{std::string{program.name}, 8, std::string{program.summary}, heading("DESCRIPTION")};
  if (!program.has_help) {
    page.body += "This is a part of allot, which starts it when it is needed.\n";
    return page;
  }
  page.body += TRY(help_of({path_from(bin, program.name)}));
  return page;
}

Page front_page(const std::vector<Page>& others) {
  Page page{"allot", 1, "Run batch jobs on a cluster of one node or a few hundred"};
  page.body = heading("SYNOPSIS") + "\\fBallot COMMAND [OPTIONS]\\fR\n";
  for (const auto& [section, title] : {std::pair{1, "COMMANDS"}, {7, "OTHER SCHEDULERS"}, {8, "DAEMONS AND HELPERS"}}) {
    page.body += heading(title);
    for (const Page& other : others) {
      page.body += other.section == section ? item(fmt::format("{}({})", other.name, section), other.summary) : "";
    }
  }
  page.body +=
      heading("ENVIRONMENT") + item("ALLOT_DIR",
                                    "The cluster's directory. By default /run/allot, where that exists, and otherwise "
                                    "~/.local/state/allot.");
  page.body += heading("EXIT STATUS") + "0 done, 1 refused or failed, 2 bad usage.\n";
  page.body += heading("SEE ALSO") + "The manual, in share/doc/allot under the installation's prefix.\n";
  return page;
}

Result<> write_page(const std::string& out, const Page& page) {
  const std::string folder = fmt::format("{}/man{}", out, page.section);
  TRY(make_directories(folder, 0755));
  const std::string text =
      fmt::format(".TH {} {} \"\" \"allot {}\"\n.ad l\n.nh\n{}{} \\- {}\n{}{}", roff(upper(page.name)), page.section,
                  ALLOT_VERSION, heading("NAME"), roff(page.name), roff(page.summary), page.body,
                  page.name == "allot" ? "" : heading("SEE ALSO") + ".BR allot (1)\n");
  return replace_file(fmt::format("{}/{}.{}", folder, page.name, page.section), text, 0644);
}

Result<> write_pages(const std::string& bin, const std::string& out) {
  std::vector<Page> pages = TRY(command_pages(bin));
  for (const Dialect* dialect : all_dialects()) {
    pages.push_back(dialect_page(*dialect));
  }
  for (const Program& program : programs) {
    pages.push_back(TRY(program_page(bin, program)));
  }
  pages.push_back(front_page(pages));
  for (const Page& page : pages) {
    TRY(write_page(out, page));
  }
  return {};
}

}  // namespace
}  // namespace allot

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  const auto written = count == 3 ? allot::write_pages(words[1], words[2]) : allot::fail("usage: make-manuals BIN OUT");
  if (!written) {
    fmt::print(stderr, "{}\n", written.error().line());
  }
  return written ? 0 : 1;
}

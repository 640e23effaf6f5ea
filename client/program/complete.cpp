#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/dialects/dialect.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "client/program/dispatch.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// The user's shell hangs meanwhile.
Client impatient_client() {
  Client client;
  client.patience() = {.limit = std::chrono::seconds{1}, .probe_after = std::chrono::seconds{1}};
  return client;
}

class CompleteCommand : public Command {
  Usage usage() override { return {.operands = "WORD...", .syntax = {.style = Style::operands_only}}; }

  Result<int> run(const CommandLine& line) override {
    constexpr unsigned timeout_seconds = 3;
    ::alarm(timeout_seconds);  // a master that hangs must not take the user's shell with it
    Words typed = line.operands;
    if (!typed.empty()) {
      prefix_ = typed.back() == "=" ? "" : typed.back();
      typed.pop_back();
    }
    std::erase(typed, "=");  // bash makes three words of --name=value
    complete(typed);
    for (const auto& [word, meaning] : offers_) {
      print_line("{}\t{}", printable(word), printable(meaning));
    }
    return wants_file_ ? 1 : 0;
  }

  void complete(std::span<const std::string> typed) {
    if (!typed.empty() && typed.front() == "help") {
      offer_commands(typed.subspan(1));
      if (typed.size() == 1) {
        offer("all", "List every command");
      }
    } else if (const std::optional<CommandEntry> entry = offer_commands(typed)) {
      const std::unique_ptr<Command> command = entry->make();
      complete_arguments(command->usage(), typed.subspan(words(entry->name).size()));
    }
  }

  // Returns the command that has been named already, if any.
  std::optional<CommandEntry> offer_commands(std::span<const std::string> typed) {
    std::optional<CommandEntry> named;
    for (const CommandGroup& group : native_commands()) {
      for (const CommandEntry& entry : group.commands) {
        const Words parts = words(entry.name);
        const auto [part, word] = std::ranges::mismatch(parts, typed);
        if (part == parts.end() && (!named || entry.name.size() > named->name.size())) {
          named = entry;
        } else if (part != parts.end() && word == typed.end() && !entry.summary.empty()) {
          offer(*part, entry.summary);
        }
      }
    }
    return named;
  }

  void complete_arguments(const Usage& usage, std::span<const std::string> typed) {
    const Result<CommandLine> line = parse_command_line(usage.options, usage.syntax, typed);
    if (!line) {
      if (const Option* wanting = typed.empty() ? nullptr : find_option(usage.options, typed.back())) {
        offer_values(wanting->is_called("--dialect") ? "DIALECT"
                     : wanting->is_called("--queue") ? "QUEUE"
                                                     : wanting->value);
      }
    } else if (line->after_dashes || (usage.syntax.stops_at_operand && !line->operands.empty())) {
      wants_file_ = true;
    } else if (prefix_.starts_with('-')) {
      offer_options(usage.options);
    } else {
      offer_values(usage.operands);
    }
  }

  void offer_options(const Options& options) {
    offer("--help", "Show the options and examples");
    for (const Option& option : options) {
      if (option.disposition != Disposition::refused) {
        std::ranges::for_each(words(option.names), [&](const std::string& name) { offer(name, option.help); });
      }
    }
  }

  // By what --help calls the value: "JOB,...", "[NODE...]", "FILE".
  void offer_values(std::string_view placeholder) {
    const Words names = words(placeholder, " [].,");
    const std::string kind = names.empty() ? "" : names.front();
    if (kind == "JOB") {
      offer_jobs();
    } else if (kind == "NODE" || kind == "NODES" || kind == "QUEUE") {
      offer_from_nodes(kind == "QUEUE");
    } else if (kind == "DIALECT") {
      std::ranges::for_each(all_dialects(), [&](const Dialect* dialect) { offer(dialect->name, dialect->title); });
    } else {
      wants_file_ = std::ranges::any_of(std::array{"FILE", "DIRECTORY", "SCRIPT", "COMMAND"},
                                        [&](const char* path) { return placeholder.contains(path); });
    }
  }

  // The user's own, which are active. Root gets everyone's.
  void offer_jobs() {
    api::ListJobs query{.detail = api::Detail::summary};
    if (const auto account = find_account(own_uid()); account && account->uid != root_uid) {
      query.users = {account->name};
    }
    for (const JobView& view : impatient_client().call(query).value_or(api::JobPage{}).jobs) {
      offer(fmt::format("{}", view.job.id), view.job.request.name);
    }
  }

  void offer_from_nodes(bool their_queues) {
    for (const NodeView& node : impatient_client().call(api::ListNodes{}).value_or(api::ListNodes::Reply{}).nodes) {
      for (const std::string& name : their_queues ? node.queues : Words{node.name}) {
        offer(name, "");
      }
    }
  }

  void offer(std::string_view word, std::string_view meaning) {
    if (word.starts_with(prefix_)) {
      offers_.emplace(word, meaning);
    }
  }

  std::string prefix_;
  Labels offers_;
  bool wants_file_ = false;
};

}  // namespace

CommandEntry complete_command() { return command<CompleteCommand>("complete", ""); }

}  // namespace allot

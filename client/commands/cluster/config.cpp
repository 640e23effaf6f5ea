#include "client/commands/cluster/site_file.h"
#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "client/output/editor.h"
#include "common/model/try.h"
#include "common/site/site.h"

namespace allot {
namespace {

Result<> apply_site(Client& client, const api::ApplySite& request) {
  const api::SiteChanges changes = TRY(client.call(request));
  print_site_changes(changes);
  if (request.dry_run) {
    print_line("{}", changes.changes.empty() ? "No setting would change." : "Nothing was applied: this was a dry run.");
  } else {
    print_line("{}", changes.changes.empty() ? "No setting has changed." : "Applied.");
  }
  return {};
}

class ConfigApplyCommand : public Command {
  Usage usage() override {
    return {.operands = "FILE",
            .description =
                "It prints what changes and which queued jobs could then never run, and applies all or "
                "nothing. No daemon restarts.",
            .options = {honoured("--dry-run", "", "Only print", assign(dry_run_, true))},
            .examples = {{"allot config apply --dry-run site.toml"}, {"allot config apply site.toml"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one site file");
    }
    const std::string text = TRY(read_site_file(line.operands.front()));
    Client client;
    TRY(apply_site(client, {.text = text, .dry_run = dry_run_}));
    return 0;
  }

  bool dry_run_ = false;
};

class ConfigShowCommand : public Command {
  Usage usage() override { return {.examples = {{"allot config show > site.toml"}}}; }

  Result<int> run(const CommandLine& /*line*/) override {
    print_text(TRY(Client{}.call(api::ReadSite{})).text);
    return 0;
  }
};

class ConfigEditCommand : public Command {
  Usage usage() override {
    return {.description =
                "It runs $VISUAL or $EDITOR, and applies what you save. If that is refused, your version is "
                "kept in a file.",
            .examples = {{"EDITOR=nano allot config edit"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (!TRY(client_.call(api::DescribeCluster{})).caller_is_admin) {
      return fail({.cause = "only an admin may change the site file", .fault = Fault::denied});
    }
    const api::SiteText site = TRY(client_.call(api::ReadSite{}));
    TRY(edit_in_editor(site.text, ".toml", [&](const std::string& edited) -> Result<> {
      TRY(parse_site(edited));
      return apply_site(client_, {.text = edited, .based_on = site.revision});
    }));
    return 0;
  }

  Client client_;
};

}  // namespace

std::vector<CommandEntry> config_commands() {
  return {
      command<ConfigApplyCommand>("config apply", "Replace the site file"),
      command<ConfigShowCommand>("config show", "Print the site file"),
      command<ConfigEditCommand>("config edit", "Change the site file in an editor"),
      config_import_command(),
  };
}

}  // namespace allot

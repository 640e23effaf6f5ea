#include <algorithm>
#include <functional>

#include "client/dialects/gridengine/commands.h"
#include "client/dialects/gridengine/qconf/session.h"
#include "client/dialects/gridengine/qconf/settings.h"
#include "client/dialects/gridengine/qconf/share_tree.h"
#include "client/dialects/gridengine/qconf/users_and_projects.h"
#include "client/library/cluster.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::gridengine {
namespace {

// What an option does, given its value.
using Verb = std::function<Result<>(Session& session, const std::string& value)>;

void print_names(const auto& names) {
  std::ranges::for_each(names, [](const std::string& name) { print_line("{}", printable(name)); });
}

// Users and projects

Loader entity_loader(Session& session, Entity entity, Change change) {
  return [&session, entity, change](std::string_view text) -> Result<std::string> {
    const std::string name = TRY(store_entity(session.site, entity, change, text, session.warnings));
    return change == Change::add ? fmt::format("{} added \"{}\" to {} list", session.actor(), name, name_of(entity))
                                 : fmt::format("{} modified \"{}\" in {} list", session.actor(), name, name_of(entity));
  };
}

Result<std::string> known_entity_text(const Site& site, Entity entity, const std::string& name) {
  if (!names_of(site, entity).contains(name)) {
    return fail("{} is not known as a {}", printable(name), name_of(entity));
  }
  return entity_text(site, entity, name);
}

template <Entity entity, Change change>
Result<> load_entity(Session& session, const std::string& path) {
  return session.load_file(path, entity_loader(session, entity, change));
}

template <Entity entity, Change change>
Result<> edit_entity(Session& session, const std::string& name) {
  const std::string text = change == Change::add ? entity_text(session.site, entity, "template")
                                                 : TRY(known_entity_text(session.site, entity, name));
  return session.edit(text, entity_loader(session, entity, change));
}

template <Entity entity>
Result<> show_entities(Session& session, const std::string& names) {
  for (const std::string& name : words(names, ",")) {
    print_text(TRY(known_entity_text(session.site, entity, name)));
  }
  return {};
}

template <Entity entity>
Result<> list_entities(Session& session, const std::string& /*value*/) {
  const std::set<std::string> names = names_of(session.site, entity);
  print_names(names);
  return names.empty() ? fail("no {} list defined", name_of(entity)) : Result<>{};
}

template <Entity entity>
Result<> delete_entities(Session& session, const std::string& names) {
  for (const std::string& name : words(names, ",")) {
    TRY(remove_entity(session.site, entity, name));
    session.announce(fmt::format("{} removed \"{}\" from {} list", session.actor(), name, name_of(entity)));
  }
  return {};
}

// The share tree

Loader tree_loader(Session& session) {
  return [&session](std::string_view text) -> Result<std::string> {
    TRY(load_share_tree(session.site, text));
    return "changed sharetree";
  };
}

Result<> load_tree(Session& session, const std::string& path) { return session.load_file(path, tree_loader(session)); }

Result<> edit_tree(Session& session, const std::string& /*value*/) {
  return session.edit(share_tree_file(session.site), tree_loader(session));
}

template <std::string (*form)(const Site&)>
Result<> show_tree(Session& session, const std::string& /*value*/) {
  if (session.site.fairshare.shares.empty()) {
    return fail("no sharetree element");
  }
  print_text(form(session.site));
  return {};
}

Result<> delete_tree(Session& session, const std::string& /*value*/) {
  replace_shares(session.site, {});
  session.announce(session.actor() + " removed sharetree list");
  return {};
}

Result<> show_nodes(Session& session, const std::string& nodes) {
  for (const std::string& node : words(nodes, ",")) {
    print_line("{}={}", printable(node), TRY(shares_of_node(session.site, node)));
  }
  return {};
}

template <Change change>
Result<> set_nodes(Session& session, const std::string& assignments) {
  for (const std::string& item : words(assignments, ",")) {
    const Words sides = split(item, '=');
    if (sides.size() != 2) {
      return fail("{} is not NODE=SHARES", in_quotes(item));
    }
    TRY(set_node(session.site, sides.front(), sides.back(), change == Change::add));
    session.announce("setting " + item);
  }
  session.announce("modified sharetree");
  return {};
}

Result<> delete_nodes(Session& session, const std::string& nodes) {
  for (const std::string& node : words(nodes, ",")) {
    TRY(remove_node(session.site, node));
    session.announce("removing " + node);
  }
  session.announce("modified sharetree");
  return {};
}

// Settings

Loader settings_loader(Session& session, Configuration configuration) {
  return [&session, configuration](std::string_view text) -> Result<std::string> {
    TRY(load_configuration(session.site, configuration, text, session.warnings));
    return configuration == Configuration::scheduler ? "changed scheduler configuration"
                                                     : session.actor() + " modified \"global\" in configuration list";
  };
}

Result<> check_global(const std::string& host) {
  return host.empty() || host == "global" ? Result<>{}
                                          : fail("nodes have no configuration of their own; there is only \"global\"");
}

template <Configuration configuration>
Result<> show_settings(Session& session, const std::string& host) {
  TRY(check_global(host));
  print_text(configuration_text(session.site, configuration));
  return {};
}

template <Configuration configuration>
Result<> edit_settings(Session& session, const std::string& host) {
  TRY(check_global(host));
  return session.edit(configuration_text(session.site, configuration), settings_loader(session, configuration));
}

template <Configuration configuration>
Result<> load_settings(Session& session, const std::string& path) {
  // Grid Engine takes the file's name for that of a host.
  if (configuration == Configuration::global && session.site.node(base_name(path)) != nullptr) {
    return check_global(path);
  }
  return session.load_file(path, settings_loader(session, configuration));
}

// The rest of the cluster

Result<> list_queues(Session& session, const std::string& /*value*/) {
  print_names(transformed(queues_of(session.site), &SiteQueue::name));
  return {};
}

Result<> list_hosts(Session& session, const std::string& /*value*/) {
  print_names(transformed(TRY(list_compute_nodes(session.client)).nodes, &NodeView::name));
  return {};
}

Result<> list_environments(Session& /*session*/, const std::string& /*value*/) {
  print_names(Words{"mpi", "smp"});
  return {};
}

class Qconf : public Command {
  Usage usage() override {
    return {.description =
                "It changes the site file, and keeps its comments and layout. An option in capitals reads a file, and "
                "the same in small letters runs $EDITOR.",
            .syntax = word_syntax,
            .options = section("Users and projects", entity_options()) + section("The share tree", tree_options()) +
                       section("Settings", setting_options()) + section("Other options", other_options()),
            .examples = {{"qconf --dry-run -Mstree tree.txt", "Who would get what, and by when"},
                         {"qconf -mstnode /bob=0"}}};
  }

  Option verb(std::string_view names, std::string_view value, std::string_view help, Verb act) {
    return honoured(names, value, help, effect([this, act = std::move(act)](const Given& given) {
                      verbs_.emplace_back(act, given.value());
                    }));
  }

  Options entity_options() {
    using enum Entity;
    using enum Change;
    return {
        verb("-Auser", "FILE", "Add a user", load_entity<user, add>),
        verb("-auser", "", "Add a user in an editor", edit_entity<user, add>),
        verb("-Muser", "FILE", "Change a user", load_entity<user, modify>),
        verb("-muser", "USER", "Change a user in an editor", edit_entity<user, modify>),
        verb("-duser", "USER,...", "Delete users", delete_entities<user>),
        verb("-suser", "USER,...", "Show users", show_entities<user>),
        verb("-suserl", "", "List users", list_entities<user>),
        verb("-Aprj", "FILE", "Add a project", load_entity<project, add>),
        verb("-aprj", "", "Add a project in an editor", edit_entity<project, add>),
        verb("-Mprj", "FILE", "Change a project", load_entity<project, modify>),
        verb("-mprj", "PROJECT", "Change a project in an editor", edit_entity<project, modify>),
        verb("-dprj", "PROJECT,...", "Delete projects", delete_entities<project>),
        verb("-sprj", "PROJECT", "Show a project", show_entities<project>),
        verb("-sprjl", "", "List projects", list_entities<project>),
    };
  }

  Options tree_options() {
    return {
        verb("-Mstree -Astree", "FILE", "Replace the tree; usage is kept", load_tree),
        verb("-mstree -astree", "", "Change it in an editor", edit_tree),
        verb("-dstree", "", "Delete it, which gives everyone even shares", delete_tree),
        verb("-sstree", "", "Show it as -Mstree reads it", show_tree<share_tree_file>),
        verb("-sst", "", "Show it as an outline", show_tree<share_tree_outline>),
        verb("-astnode", "NODE=SHARES,...", "Add nodes, named as /physics/amy", set_nodes<Change::add>),
        verb("-mstnode", "NODE=SHARES,...", "Change their shares", set_nodes<Change::modify>),
        verb("-dstnode", "NODE,...", "Delete them", delete_nodes),
        verb("-sstnode", "NODE,...", "Show their shares", show_nodes),
        refused("-clearusage", "[USER,...]", "usage only decays; a short halftime makes it do so soon"),
        refused("-rsstnode", "NODE,...", "use -sst"),
    };
  }

  Options setting_options() {
    using enum Configuration;
    return {
        verb("-ssconf", "", "Show the scheduler's settings", show_settings<scheduler>),
        verb("-Msconf", "FILE", "Change them", load_settings<scheduler>),
        verb("-msconf", "", "Change them in an editor", edit_settings<scheduler>),
        verb("-sconf", "[global]", "Show the global settings", show_settings<global>),
        verb("-Mconf", "FILE", "Change them", load_settings<global>),
        verb("-mconf", "[global]", "Change them in an editor", edit_settings<global>),
        refused("-aconf -Aconf -dconf -sconfl", "[HOST...]", "nodes have no configuration of their own"),
    };
  }

  Options other_options() {
    return {
        honoured("--dry-run", "", "Print what would change and the shares that would follow, and change nothing",
                 assign(session_.dry_run, true)),
        verb("-sql", "", "List queues", list_queues),
        verb("-sel", "", "List nodes", list_hosts),
        verb("-spl", "", "List one parallel environment of each kind; any name is taken", list_environments),
        warned("-tsm", "", "`allot why` explains the scheduler's decisions"),
        refused(
            "-sq -aq -Aq -mq -Mq -dq -cq -srqs -srqsl -arqs -Arqs -mrqs -Mrqs -drqs -sul -su -au -Au -mu -Mu -du -dul",
            "[ARGUMENT...]", "queues, their users and their limits are [[queues]] in `allot config edit`"),
        refused("-se -ae -Ae -me -Me -de -sc -mc -Mc -shgrp -shgrpl -shgrp_tree -shgrp_resolved -ahgrp -Ahgrp -mhgrp "
                "-Mhgrp -dhgrp",
                "[ARGUMENT...]", "nodes, their features and their resources are [[nodes]] in `allot config edit`"),
        refused("-aattr -Aattr -mattr -Mattr -rattr -Rattr -dattr -Dattr -purge -sobjl -sm -am -dm -so -ao -do",
                "[ARGUMENT...]", "use `allot config edit`"),
        refused("-sp -ap -Ap -mp -Mp -dp", "[ARGUMENT...]", "parallel environments need no setting up"),
        refused("-sh -ah -dh -ss -as -ds", "[ARGUMENT...]", "every host that has joined can submit"),
        refused("-scal -scall -acal -Acal -mcal -Mcal -dcal", "[ARGUMENT...]", "use `allot maintenance`"),
        refused("-sckpt -sckptl -ackpt -Ackpt -mckpt -Mckpt -dckpt", "[ARGUMENT...]", "jobs are not checkpointed"),
        refused("-km -ks -ke -kej -kec -kt -at -secl -sds", "[ARGUMENT...]", "it concerns Grid Engine's daemons"),
    };
  }

  Result<int> run(const CommandLine& line) override {
    if (line.given.size() == (session_.dry_run ? 1 : 0)) {
      return bad_usage("say what to show or change", "see `qconf -help`");
    }
    TRY(session_.open());
    for (const auto& [act, value] : verbs_) {
      TRY(act(session_, value));
    }
    TRY(session_.commit());
    return 0;
  }

  // Grid Engine's own messages, which scripts compare, have no program's name before them.
  int report(const Error& error) override {
    tell(error.line());
    return 1;
  }

  Session session_;
  std::vector<std::pair<Verb, std::string>> verbs_;
};

}  // namespace

CommandEntry qconf_command() { return command<Qconf>("qconf", "Show and change users, the share tree and settings"); }

}  // namespace allot::gridengine

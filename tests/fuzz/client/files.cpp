// The site file, the files through which qconf changes it, and those that it is imported from.

#include "common/system/files.h"

#include "client/commands/import/import.h"
#include "client/dialects/gridengine/qconf/settings.h"
#include "client/dialects/gridengine/qconf/share_tree.h"
#include "client/dialects/gridengine/qconf/site_text.h"
#include "client/dialects/gridengine/qconf/users_and_projects.h"
#include "client/dialects/slurm/submit/task_wrappers.h"
#include "common/model/try.h"
#include "common/site/webhook.h"
#include "common/text/strings.h"
#include "tests/fuzz/client/fuzzers.h"

namespace allot::fuzz {
namespace {

using namespace gridengine;

constexpr std::string_view small_site = R"(# A comment stays.
[fairshare]
half_life = "28d"
default_accounts = { amy = "physics" }
shares = { physics = 60, "physics/amy" = 2, bob = 10 }
)";

// The five real sites, and the manual's examples, which have every key.
Words sample_sites() {
  constexpr std::string_view opening = "```toml\n";
  const std::string manual = read_file("docs/site-file.md").value();
  Words examples{"[power]\nidle = '1h'\nsleep = 'off $ALLOT_NODE'\nwake = 'on'\nnodes = 'gpus>0'\ntimeout = '10m'\n"};
  for (const std::string& name : list_directory("integration/sites")) {
    if (name.ends_with(".toml")) {
      examples.push_back(read_file("integration/sites/" + name).value());
    }
  }
  for (auto at = manual.find(opening); at != std::string::npos; at = manual.find(opening, at)) {
    at += opening.size();
    examples.push_back(manual.substr(at, manual.find("```", at) - at));
  }
  return examples;
}

Result<> read_site(std::string_view text) {
  const Site site = TRY(parse_site(text));
  invariant(describe_changes(site, site).empty(), "a site must not differ from itself");
  const std::string shown = without_webhooks(text, site);
  invariant(std::ranges::none_of(site.notify,
                                 [&](const SiteNotify& entry) {
                                   return entry.webhook != hidden_webhook && shown.contains(entry.webhook);
                                 }),
            "a webhook must be hidden");
  std::ignore = std::tuple(describe_changes({}, site), share_tree_file(site), share_tree_outline(site));
  return {};
}

Result<std::string> edit_site(std::string_view text) {
  Site site = TRY(parse_site(text));
  site.fairshare.half_life += std::chrono::hours{1};
  site.labels["new.label"] = "x";
  TRY(set_node(site, "/default", "5", true));
  return rewrite_site(text, site);
}

// Form feeds part slurm.conf, gres.conf and the file that any other name leads to.
Result<> import_slurm_conf(std::string_view text) {
  Words files = split(text, '\f');
  files.resize(3);
  const auto read = [&](const std::string& path) -> Result<std::string> {
    if (path == "slurm.conf") {
      return files[0];
    }
    return files[path == "gres.conf" ? 1 : 2];
  };
  for (const bool with_hardware : {false, true}) {
    const auto imported = TRY(importing::import_slurm({.path = "slurm.conf", .with_hardware = with_hardware}, read));
    for (const std::string& line : imported.report) {
      invariant(printable(line) == line, "a report must be safe on a terminal");
    }
  }
  return {};
}

template <class Load>
auto changes_site(Load load) {
  return parses([load](std::string_view text) -> Result<std::string> {
    static const Site before = parse_site(small_site).value();
    Site site = before;
    Words warnings;
    TRY(load(site, text, warnings));
    return rewrite_site(small_site, site);
  });
}

Parser entity_parser(const Site& site, Entity entity, const std::string& name) {
  return {fmt::format("qconf's {}", name_of(entity)),
          changes_site([entity](Site& changed, std::string_view text, Words& warnings) {
            return store_entity(changed, entity, Change::modify, text, warnings);
          }),
          {entity_text(site, entity, name)}};
}

Parser configuration_parser(const Site& site, Configuration configuration) {
  return {"qconf's settings",
          changes_site([configuration](Site& changed, std::string_view text, Words& warnings) {
            return load_configuration(changed, configuration, text, warnings);
          }),
          {configuration_text(site, configuration)}};
}

}  // namespace

Parsers file_parsers() {
  const Site site = parse_site(small_site).value();
  return {
      {"site files", parses(read_site), sample_sites()},
      {"site files as qconf edits them", parses(edit_site), {std::string{small_site}, "[fairshare.shares]\na = 1\n"}},
      {"qconf's share tree",
       changes_site([](Site& changed, auto text, Words& /*warnings*/) { return load_share_tree(changed, text); }),
       {share_tree_file(site)}},
      entity_parser(site, Entity::user, "amy"),
      entity_parser(site, Entity::project, "physics"),
      configuration_parser(site, Configuration::scheduler),
      configuration_parser(site, Configuration::global),
      {"slurm.conf",
       parses(import_slurm_conf),
       {"ClusterName=lab KillWait=30 SlurmdTimeout=300 TmpFS=/tmp\nLicenses=a:2,b DefMemPerCPU=512 # c\n"
        "Prolog=p.d/* Epilog=\"/e f\" HealthCheckProgram=/h HealthCheckInterval=60 PriorityDecayHalfLife=7-0\n"
        "SuspendTime=600 SuspendProgram=/off ResumeProgram=on ResumeTimeout=60\n",
        "ClusterName=c\nInclude %c.conf\nNodeSet=s Feature=ib\nPartitionName=DEFAULT MaxTime=1-0\n"
        "PartitionName=p Nodes=s,n1 Default=YES \\\n DefaultTime=30 AllowGroups=g State=DOWN\n"
        "\fNodeName=n[1-2] Name=gpu Type=a100 File=/dev/nvidia0\n"
        "\fNodeName=DEFAULT Sockets=2 ThreadsPerCore=2 RealMemory=4096 MemSpecLimit=512\n"
        "NodeName=n[1-4] Feature=ib Gres=gpu:1,fpga:x:2,mps:100\n"}},
      {"srun's --multi-prog",
       parses([](auto text) { return slurm::command_by_rank(text, {"more"}); }),
       {"0 lead %t\n# the rest\n1-3,5 'follow on' %o\n* idle\n"}},
  };
}

}  // namespace allot::fuzz

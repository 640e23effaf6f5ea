#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/listings/associations.h"
#include "client/dialects/slurm/listings/report.h"
#include "client/dialects/slurm/output/job_row.h"
#include "client/dialects/slurm/output/layout.h"
#include "client/dialects/slurm/output/text.h"
#include "client/dialects/slurm/values.h"
#include "client/library/cluster.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

const Fields<Association>& sacctmgr_fields() {
  using A = const Association&;
  // clang-format off
  static const Fields<Association> fields{
      {{"Account", 10}, [](A a) { return std::string(a.indent, ' ') + a.account; }},
      {{"AdminLevel", 9, "Admin"}, [](A a) { return std::string{a.is_admin ? "Administrator" : "None"}; }},
      {{"Cluster", 10}, [](A a) { return a.cluster->name; }},
      {{"ControlHost", 15}, [](A a) { return a.cluster->master_host; }},
      {{"DefaultAccount", 10, "Def Acct"}, [](A a) { return a.default_account; }},
      {{"Description", 20, "Descr"}, [](A a) { return a.account; }},
      {{"Organization", 20, "Org"}, [](A a) { return a.parent.empty() ? a.account : a.parent; }},
      {{"ParentName", 10, "Par Name"}, [](A a) { return a.parent; }},
      {{"Share FairShare Shares", 9}, [](A a) { return fmt::format("{}", a.share.shares); }},
      {{"User", 10}, [](A a) { return a.user; }},
      {{"QOS QosLevel", 20}, nullptr, default_qos},
      {{"Name", 10}, [](A a) { return a.tier == nullptr ? std::string{default_qos} : a.tier->name; }},
      {{"Priority", 10}, [](A a) { return a.tier == nullptr ? "" : std::to_string(a.tier->rank); }},
      {{"GraceTime", 10}, [](A a) { return a.tier == nullptr || a.tier->yields_by == YieldsBy::never ? "" : full_span(a.tier->grace); }},

      // Limits belong to partitions here, so an association has none.
      {{"ControlPort", 12}}, {{"Coordinators", 20, "Coord Accounts"}}, {{"DefaultQOS", 9, "Def QOS"}},
      {{"DefaultWCKey", 10, "Def WCKey"}}, {{"Flags", 20}}, {{"GrpCPUs", 8}}, {{"GrpJobs", 7}},
      {{"GrpNodes", 8}}, {{"GrpSubmitJobs", 9, "GrpSubmit"}}, {{"GrpTRES", 13}}, {{"GrpTRESMins", 13}},
      {{"GrpTRESRunMins", 13}}, {{"GrpWall", 11}}, {{"ID", 6}}, {{"MaxCPUMins", 11}}, {{"MaxCPUs", 8}}, {{"MaxJobs", 7}},
      {{"MaxJobsPerUser MaxJobsPU", 9, "MaxJobsPU"}}, {{"MaxNodes", 8}}, {{"MaxSubmitJobs", 9, "MaxSubmit"}},
      {{"MaxSubmitJobsPerUser MaxSubmitPU", 11, "MaxSubmitPU"}}, {{"MaxTRES MaxTRESPerJob", 13}}, {{"MaxTRESMins", 13}},
      {{"MaxTRESPerNode", 14}}, {{"MaxTRESPerUser MaxTRESPU", 13, "MaxTRESPU"}}, {{"MaxWall MaxWallDurationPerJob", 11}},
      {{"MinTRES", 13}}, {{"Partition", 10}}, {{"Preempt", 10}}, {{"RPC", 5}}, {{"UsageFactor", 11}},
  };
  // clang-format on
  return fields;
}

struct Entity {
  std::string_view name;
  std::string_view format;
  std::string_view with_associations;  // what `withassoc` adds
};

constexpr auto entities = std::to_array<Entity>({
    {"accounts", "Account,Descr,Org", "Cluster,ParentName,User,Share,Priority,GrpJobs,MaxJobs,MaxWall,QOS,DefaultQOS"},
    {"associations",
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
     "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {"clusters",
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,"
     "DefaultQOS"},
    {"qos",
     "Name,Priority,GraceTime,Preempt,Flags,UsageFactor,GrpTRES,MaxTRES,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU"},
    {"users", "User,DefaultAccount,Admin",
     "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"},
});

class Sacctmgr : public SlurmCommand {
  Usage usage() override {
    const Options own{honoured("-s --associations", "", "The same as withassoc", assign(with_associations_, true)),
                      always("-r --readonly", "", "Change nothing"), always("-i --immediate", "", "Ask no questions"),
                      always("-Q --quiet", "", "Print nothing but the listing and errors")};
    return {.operands = "list ENTITY [NAME...] [users=...] [accounts=...] [format=...] [withassoc] [tree]",
            .description =
                "The entities are user, account, association, cluster and qos. Users and accounts are the share tree "
                "of the site file, which `allot config edit` changes.",
            .options = own + style_.options() + listing_options() + Options{without_json()} + about(),
            .examples = {{"sacctmgr show associations tree format=account,user,share"}}};
  }

  Result<int> execute(const CommandLine& line) override {
    const Words& operands = line.operands;
    if (operands.size() < 2 || (!abbreviates(operands[0], "list") && !abbreviates(operands[0], "show"))) {
      return fail({.cause = "sacctmgr only lists here, as in `sacctmgr list users`",
                   .remedy = "users need no adding, and `allot config edit` changes projects and shares"});
    }
    const auto* entity =
        std::ranges::find_if(entities, [&](const Entity& e) { return abbreviates(operands[1], e.name); });
    if (entity == entities.end()) {
      return fail({.cause = fmt::format("{} cannot be listed", in_quotes(operands[1])),
                   .remedy = "choose from user, account, association, cluster and qos"});
    }
    entity_ = entity->name;
    for (const std::string& word : std::span{operands}.subspan(2)) {
      TRY(read_word(word));
    }
    const std::string usual = fmt::format("{},{}", entity->format, with_associations_ ? entity->with_associations : "");
    Headings headings = headings_of(sacctmgr_fields());
    headings.front().width = tree_ ? -20 : headings.front().width;
    const Layout layout = TRY(Layout::table(format_.empty() ? usual : format_, headings, style_));

    Client client;
    const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
    std::vector<Association> entries = TRY(list_associations(client, cluster));
    print_text(style_.header ? layout.header() : "");
    if (entity_ == "qos") {
      const Site site = TRY(read_site(client));
      for (const SiteTier& tier : site.tiers) {
        print_text(allows(qos_names_, tier.name)
                       ? layout.line(sacctmgr_fields(), Association{.cluster = &cluster, .tier = &tier})
                       : "");
      }
      return 0;
    }
    for (Association& entry : entries) {
      if (admits(entry)) {
        entry.indent = tree_ ? entry.indent : 0;
        print_text(layout.line(sacctmgr_fields(), entry));
      }
    }
    return 0;
  }

  Result<> read_word(const std::string& word) {
    const std::size_t equals = word.find('=');
    const std::string key = equals == std::string::npos ? "names" : word.substr(0, equals);
    const std::string value = word.substr(equals + 1);
    if (const std::string flag = lower(word); flag == "tree" || flag.starts_with("withassoc")) {
      (flag == "tree" ? tree_ : with_associations_) = true;
    } else if (abbreviates(key, "format")) {
      format_ += value + ",";
    } else if (flag != "where") {
      const std::string_view of = abbreviates(key, "names") ? entity_ : key;
      Words* list = abbreviates(of, "users")      ? &users_
                    : abbreviates(of, "accounts") ? &accounts_
                    : abbreviates(of, "clusters") ? &clusters_
                    : abbreviates(of, "qos")      ? &qos_names_
                                                  : nullptr;
      if (list == nullptr) {
        return fail(
            {.cause = fmt::format("Unknown condition: {}", word), .remedy = "use users=, accounts= or clusters="});
      }
      extend(*list, words(value, ","));
    }
    return {};
  }

  bool admits(const Association& entry) {
    if (!allows(users_, entry.user) || !allows(accounts_, entry.account) || !allows(clusters_, entry.cluster->name) ||
        !allows(qos_names_, default_qos)) {
      return false;
    }
    if (entity_ == "users") {
      return !entry.user.empty() && (with_associations_ || users_seen_.insert(entry.user).second);
    }
    if (entity_ == "accounts") {
      return with_associations_ || entry.user.empty();
    }
    return entity_ == "associations" || entry.share.path.empty();
  }

  TableStyle style_;
  std::string_view entity_;
  std::string format_;
  Words users_;
  Words accounts_;
  Words clusters_;
  Words qos_names_;
  std::set<std::string> users_seen_;
  bool with_associations_ = false;
  bool tree_ = false;
};

}  // namespace

CommandEntry sacctmgr_command() { return command<Sacctmgr>("sacctmgr", "List users and accounts"); }

}  // namespace allot::slurm

#include <algorithm>
#include <cmath>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/listings/associations.h"
#include "client/dialects/slurm/listings/report.h"
#include "client/dialects/slurm/output/job_filter.h"
#include "client/dialects/slurm/output/layout.h"
#include "common/model/try.h"
#include "common/text/lists.h"

namespace allot::slurm {
namespace {

std::string fraction(double value) { return fmt::format("{:.6f}", value); }

// Slurm's classic factor: 1 for no usage, and a half for exactly one's share.
std::string fair_share_factor(const Association& entry) {
  const ShareView& share = entry.share;
  return entry.user.empty() ? "" : fraction(share.target > 0 ? std::exp2(-share.usage / share.target) : 0);
}

const Fields<Association>& sshare_fields() {
  using A = const Association&;
  // clang-format off
  static const Fields<Association> fields{
      {{"Account", -20}, [](A a) { return std::string(a.indent, ' ') + a.account; }},
      {{"Cluster", 10}, [](A a) { return a.cluster->name; }},
      {{"EffectvUsage", 13}, [](A a) { return fraction(a.share.usage); }},
      {{"FairShare", 10}, fair_share_factor},
      {{"GrpTRESMins", 30}},
      {{"GrpTRESRaw", 30}},
      {{"ID", 6}},
      {{"LevelFS", 10}, [](A a) { return a.share.usage > 0 ? fraction(a.share.target / a.share.usage) : "inf"; }},
      {{"NormShares", 11}, [](A a) { return fraction(a.share.target); }},
      {{"NormUsage", 11}, [](A a) { return fraction(a.share.usage); }},
      {{"Partition", 12}},
      {{"RawShares", 10}, [](A a) { return a.share.path.empty() ? "" : fmt::format("{}", a.share.shares); }},
      {{"RawUsage", 11}, [](A a) { return fmt::format("{:.0f}", a.share.cpu_seconds); }},
      {{"TRESRunMins", 30}},
      {{"User", 10}, [](A a) { return a.user; }},
  };
  // clang-format on
  return fields;
}

class Sshare : public SlurmCommand {
  Usage usage() override {
    const Options own{
        honoured("-a --all", "", "Every user, not only you", assign(all_, true)),
        honoured("-u --users", "USER,...", "These users", call(filter_, &JobFilter::add_users)),
        honoured("-A --accounts", "NAME,...", "These accounts", append(filter_.accounts)),
        honoured("-U --Users", "", "Users only, without the accounts", assign(users_only_, true)),
        honoured("-l --long", "", "Print more fields", assign(long_form_, true)),
        honoured("-m --partition", "", "Add the partition, which is blank", assign(partition_, true)),
        honoured("-o --format", "FIELD[%WIDTH],...", "These fields", store(format_)),
        honoured("-e --helpformat", "", "List the fields", assign(lists_fields_, true)),
        clusters_.option(),
    };
    return {.description = "An account is a project of the share tree. RawUsage is in decayed, weighted cpu seconds.",
            .options = own + style_.options() + listing_options() + Options{without_json()} + about(),
            .examples = {{"sshare -a"}}};
  }

  Result<int> execute(const CommandLine& /*line*/) override {
    const Headings headings = headings_of(sshare_fields());
    if (lists_fields_) {
      print_field_names(headings);
      return 0;
    }
    const std::string usual = fmt::format(
        "Account,User,{}RawShares,NormShares,RawUsage,{}", partition_ ? "Partition," : "",
        long_form_ ? "NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins" : "EffectvUsage,FairShare");
    const Layout layout = TRY(Layout::table(format_.value_or(usual), headings, style_));
    Client client;
    const api::ClusterInfo cluster = TRY(clusters_.describe(client));
    std::vector<Association> entries = TRY(list_associations(client, cluster));
    const Words users = filter_.users.empty() ? Words{cluster.caller.name} : filter_.users;
    print_text(style_.header ? layout.header() : "");
    for (Association& entry : entries) {
      const bool wanted = entry.user.empty() ? !users_only_ : all_ || std::ranges::count(users, entry.user) > 0;
      if (wanted && allows(filter_.accounts, entry.account)) {
        entry.indent = users_only_ ? 0 : entry.indent;
        print_text(layout.line(sshare_fields(), entry));
      }
    }
    return 0;
  }

  ClusterChoice clusters_;
  JobFilter filter_;
  TableStyle style_;
  std::optional<std::string> format_;
  bool all_ = false;
  bool users_only_ = false;
  bool long_form_ = false;
  bool partition_ = false;
  bool lists_fields_ = false;
};

}  // namespace

CommandEntry sshare_command() { return command<Sshare>("sshare", "List shares and usage"); }

}  // namespace allot::slurm

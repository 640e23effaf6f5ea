#include <algorithm>
#include <map>
#include <set>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/text/strings.h"

namespace allot::settings {

namespace {

constexpr double most_shares = 1e12;
constexpr std::ptrdiff_t deepest_share_path = 64;

Result<double> amount_of_shares(const Setting& setting) { return number(setting, most_shares); }

struct WrittenShare {
  ShareEntry entry;
  const Setting* setting = nullptr;
};

Result<std::string> share_path(const Setting& setting, const std::string& parent) {
  std::string path = parent.empty() ? setting.key : parent + '/' + setting.key;
  if (path.size() > limits::name_bytes || std::ranges::count(path, '/') >= deepest_share_path) {
    return refuse(setting, "a share path may have at most {} bytes and {} levels", limits::name_bytes,
                  deepest_share_path);
  }
  const std::vector<std::string> names = split(path, '/');
  const auto is_bad = [](const std::string& name) {
    return name.empty() || name == "@" || trim(name) != name || printable(name) != name;
  };
  if (names.empty() || std::ranges::any_of(names, is_bad)) {
    return refuse(setting, {.cause = fmt::format("{} is not a share path", in_quotes(path)),
                            .remedy = R"(write a name, or names with / between, as in "physics/amy")"});
  }
  if (std::any_of(names.begin(), names.end() - 1, [](const auto& name) { return name.starts_with('@'); })) {
    return refuse(setting, "a @group stands for its members, so nothing can be under it");
  }
  return path;
}

// In a nested table, the key `shares` gives the project's own.
Result<> collect_shares(const Setting& table, const std::string& parent, std::vector<WrittenShare>& written) {
  TRY(expect_table(table));
  for (const Setting& setting : table.children) {
    const bool nested = setting.kind == Setting::Kind::table;
    const bool own = !nested && !parent.empty() && equal_ignoring_case(setting.key, "shares");
    const std::string path = own ? parent : TRY(share_path(setting, parent));
    if (nested) {
      TRY(collect_shares(setting, path, written));
    } else {
      const double shares = TRY(amount_of_shares(setting));
      written.push_back({{path, shares}, &setting});
    }
  }
  return {};
}

// A project that is only implied by the paths under it gets as many shares as the least of its siblings.
Result<std::vector<ShareEntry>> share_tree(const Setting& table) {
  std::vector<WrittenShare> written;
  TRY(collect_shares(table, "", written));
  std::map<std::string, double> given;
  std::map<std::string, double> least_under;
  for (const auto& [entry, setting] : written) {
    if (!given.emplace(entry.path, entry.shares).second) {
      return refuse(*setting, "the shares of {} are given twice", in_quotes(entry.path));
    }
    if (entry.shares > 0) {
      double& least = least_under.try_emplace(parent_of_share(entry.path), entry.shares).first->second;
      least = std::min(least, entry.shares);
    }
  }
  std::vector<ShareEntry> tree;
  std::set<std::string> placed;
  for (const WrittenShare& share : written) {
    const auto first_new = std::ssize(tree);
    for (std::string path = share.entry.path; !path.empty() && placed.insert(path).second;
         path = parent_of_share(path)) {
      const double implied = least_under.try_emplace(parent_of_share(path), 1).first->second;
      tree.push_back({path, given.try_emplace(path, implied).first->second});
    }
    std::reverse(tree.begin() + first_new, tree.end());
    if (tree.size() > limits::host_names) {
      return refuse(*share.setting, "the share tree may have at most {} entries", limits::host_names);
    }
  }
  return tree;
}

Result<Weights> weights(const Setting& table) {
  const auto weight = [](const Setting& setting) { return number(setting, 1e6); };
  Weights read;
  TRY(read_table(table, {{"cpus", read.cpus, weight}, {"memory", read.memory, weight}, {"gpus", read.gpus, weight}}));
  if (read == Weights{0, 0, 0}) {
    return refuse(table, "at least one must be more than 0, or no job would be charged");
  }
  return read;
}

Result<Labels> default_accounts(const Setting& table, const std::vector<ShareEntry>& tree) {
  TRY(expect_table(table));
  std::set<std::string> known;
  for (const ShareEntry& entry : tree) {
    known.insert({entry.path, entry.path.substr(entry.path.rfind('/') + 1)});
  }
  Labels accounts;
  for (const Setting& setting : table.children) {
    const std::string project = TRY(line(setting));
    if (!known.contains(project)) {
      return refuse(setting, "the share tree has no project {}{}", in_quotes(project),
                    did_you_mean(project, std::vector(known.begin(), known.end())));
    }
    accounts[setting.key] = project;
  }
  return accounts;
}

}  // namespace

Result<FairShare> fairshare(const Setting& table) {
  FairShare read;
  const Setting* accounts = nullptr;  // read last, since it refers to the tree
  TRY(read_table(table, {
                            {"half_life", read.half_life, duration},
                            {"zero_shares", read.zero_shares, one_of<ZeroShares>(zero_shares_words)},
                            {"default_shares", read.default_shares, amount_of_shares},
                            {"charge", read.charge, one_of<Charge>(charge_words)},
                            {"weights", read.weights, weights},
                            {"shares", read.shares, share_tree},
                            {"default_accounts", accounts, for_later},
                        }));
  if (accounts != nullptr) {
    read.default_accounts = TRY(default_accounts(*accounts, read.shares));
  }
  return read;
}

}  // namespace allot::settings

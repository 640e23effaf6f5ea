#include "client/dialects/gridengine/qconf/people.h"

#include <algorithm>

#include "client/dialects/gridengine/qconf/records.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

struct PartyKey {
  std::string_view name;
  std::string_view usual;
  std::string_view why_not;  // why another value has no effect; empty if it has one
  bool refused = false;
};

const std::vector<PartyKey>& keys_of(Party party) {
  constexpr std::string_view no_tickets = "only the share tree orders users";
  constexpr std::string_view no_lists = "a project's members are those under it in the share tree";
  static const std::vector<PartyKey> user{{"oticket", "0", no_tickets},
                                          {"fshare", "0", no_tickets},
                                          {"delete_time", "0", "users are never deleted"},
                                          {"default_project", "NONE", ""}};
  static const std::vector<PartyKey> project{{"oticket", "0", no_tickets},
                                             {"fshare", "0", no_tickets},
                                             {"acl", "NONE", no_lists, true},
                                             {"xacl", "NONE", no_lists, true}};
  return party == Party::user ? user : project;
}

std::string label_for(Party party, std::string_view name) {
  return fmt::format("gridengine.{}.{}", name_of(party), name);
}

std::set<std::string> names_in_tree(const std::vector<ShareEntry>& tree, Party party) {
  std::set<std::string> parents;
  for (const ShareEntry& entry : tree) {
    parents.insert(entry.path.contains('/') ? entry.path.substr(0, entry.path.rfind('/')) : "");
  }
  std::set<std::string> names;
  for (const ShareEntry& entry : tree) {
    const std::string name = base_name(entry.path);
    if (parents.contains(entry.path) == (party == Party::project) && name != "*" && !name.starts_with('@')) {
      names.insert(name);
    }
  }
  return names;
}

// A label holds only the values that are not the usual ones: "fshare=100 default_project=physics".
Labels values_for(const Site& site, Party party, const std::string& name) {
  Labels values;
  for (const PartyKey& key : keys_of(party)) {
    values[std::string{key.name}] = key.usual;
  }
  if (const auto label = site.labels.find(label_for(party, name)); label != site.labels.end()) {
    for (const std::string& item : words(label->second)) {
      const Given setting = posix_batch::as_setting(item);
      values[setting.name] = setting.value();
    }
  }
  if (const auto account = site.fairshare.default_accounts.find(name);
      party == Party::user && account != site.fairshare.default_accounts.end()) {
    values["default_project"] = account->second;
  }
  return values;
}

// A default project is in default_accounts, where it counts, if it is in the tree. Until then it waits in the label.
void keep_values(Site& site, Party party, const std::string& name, Labels values,
                 const std::set<std::string>& tree_projects) {
  if (party == Party::user) {
    site.fairshare.default_accounts.erase(name);
    if (std::string& project = values["default_project"]; tree_projects.contains(base_name(project))) {
      site.fairshare.default_accounts[name] = std::exchange(project, "NONE");
    }
  }
  Words unusual;
  for (const PartyKey& key : keys_of(party)) {
    if (const std::string& value = values[std::string{key.name}]; value != key.usual) {
      unusual.push_back(fmt::format("{}={}", key.name, value));
    }
  }
  site.labels[label_for(party, name)] = join(unusual, " ");
}

Result<std::string> checked_party_name(const RecordLine& line) {
  const auto allowed = [](char c) { return is_word_character(c) && c != '/' && c != ':'; };
  if (!std::ranges::all_of(line.value, allowed) || line.value.starts_with('@') || line.value == "default" ||
      line.value == "template") {
    return line.refuse({.cause = fmt::format("{} cannot be a name", in_quotes(line.value))});
  }
  return line.value;
}

Result<std::string> checked_party_value(Party party, const RecordLine& line, Words& warnings) {
  const auto key = std::ranges::find(keys_of(party), line.key, &PartyKey::name);
  if (key == keys_of(party).end()) {
    return line.refuse({.cause = fmt::format("a {} has no such key", name_of(party))});
  }
  if (equal_ignoring_case(line.value, key->usual)) {
    return std::string{key->usual};
  }
  if (key->refused) {
    return line.refuse({.cause = fmt::format("is not supported: {}", key->why_not)});
  }
  if (key->why_not.empty()) {
    return checked_party_name(line);
  }
  if (const Result<std::uint32_t> number = parse_count(line.value); !number) {
    return line.refuse(number.error());
  }
  warnings.push_back(fmt::format("{} is kept, but has no effect: {}", line.key, key->why_not));
  return line.value;
}

Result<Labels> read_party(Party party, std::string_view text, Words& warnings) {
  Labels values;
  for (const RecordLine& line : TRY(read_record_lines(text))) {
    const std::string value =
        TRY(line.key == "name" ? checked_party_name(line) : checked_party_value(party, line, warnings));
    if (!values.emplace(line.key, value).second) {
      return line.refuse({.cause = "is given twice"});
    }
  }
  Words required{"name"};
  std::ranges::transform(keys_of(party), std::back_inserter(required),
                         [](const PartyKey& key) { return std::string{key.name}; });
  for (const std::string& key : required) {
    if (!values.contains(key)) {
      return fail({.cause = fmt::format("required attribute \"{}\" is missing", key),
                   .remedy = "give " + join(required, ", ")});
    }
  }
  return values;
}

}  // namespace

std::string_view name_of(Party party) { return party == Party::user ? "user" : "project"; }

std::set<std::string> names_of(const Site& site, Party party) {
  std::set<std::string> names = names_in_tree(site.fairshare.shares, party);
  const std::string prefix = label_for(party, "");
  for (const auto& [label, value] : site.labels) {
    if (label.starts_with(prefix)) {
      names.insert(label.substr(prefix.size()));
    }
  }
  for (const auto& [user, project] : party == Party::user ? site.fairshare.default_accounts : Labels{}) {
    names.insert(user);
  }
  return names;
}

std::string party_text(const Site& site, Party party, const std::string& name) {
  const Labels values = values_for(site, party, name);
  std::string text = fmt::format("name {}\n", printable(name));
  for (const PartyKey& key : keys_of(party)) {
    text += fmt::format("{} {}\n", key.name, printable(values.at(std::string{key.name})));
  }
  return text;
}

Result<std::string> store_party(Site& site, Party party, Change change, std::string_view text, Words& warnings) {
  Labels values = TRY(read_party(party, text, warnings));
  std::string name = values.at("name");
  // Someone who is only in the tree may still be added, so that a site's own set-up script runs on any site file.
  if (change == Change::add && site.labels.contains(label_for(party, name))) {
    return fail("{} \"{}\" already exists", name_of(party), name);
  }
  if (change == Change::modify && !names_of(site, party).contains(name)) {
    return fail("denied: {} \"{}\" does not exist", name_of(party), name);
  }
  if (const auto project = values.find("default_project"); project != values.end() && project->second != "NONE" &&
                                                           !names_of(site, Party::project).contains(project->second)) {
    return fail("denied: project \"{}\" does not exist", project->second);
  }
  keep_values(site, party, name, std::move(values), names_in_tree(site.fairshare.shares, Party::project));
  return name;
}

Result<> remove_party(Site& site, Party party, const std::string& name) {
  if (!names_of(site, party).contains(name)) {
    return fail("denied: {} \"{}\" does not exist", name_of(party), name);
  }
  if (names_in_tree(site.fairshare.shares, party).contains(name)) {
    return fail("denied: may not remove {} \"{}\" still referenced in share tree", name_of(party), name);
  }
  for (const std::string& user : party == Party::project ? names_of(site, Party::user) : std::set<std::string>{}) {
    if (values_for(site, Party::user, user).at("default_project") == name) {
      return fail("denied: project \"{}\" is still referenced in user \"{}\"", name, user);
    }
  }
  site.labels.erase(label_for(party, name));
  if (party == Party::user) {
    site.fairshare.default_accounts.erase(name);
  }
  return {};
}

void replace_shares(Site& site, std::vector<ShareEntry> shares) {
  const std::set<std::string> projects = names_in_tree(shares, Party::project);
  for (const Party party : {Party::user, Party::project}) {
    const std::set<std::string> staying = names_in_tree(shares, party);
    for (const std::string& name : names_of(site, party)) {
      Labels values = values_for(site, party, name);
      if (!staying.contains(name) || (party == Party::user && values.at("default_project") != "NONE")) {
        keep_values(site, party, name, std::move(values), projects);
      }
    }
  }
  site.fairshare.shares = std::move(shares);
}

}  // namespace allot::gridengine

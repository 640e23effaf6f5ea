#include "client/dialects/gridengine/qconf/users_and_projects.h"

#include <algorithm>

#include "client/dialects/gridengine/qconf/records.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

struct EntityKey {
  std::string_view name;
  std::string_view usual;
  std::string_view why_not;  // why another value has no effect; empty if it has one
  bool refused = false;
};

const std::vector<EntityKey>& keys_of(Entity entity) {
  constexpr std::string_view no_tickets = "only the share tree orders users";
  constexpr std::string_view no_lists = "a project's members are those under it in the share tree";
  static const std::vector<EntityKey> user{{"oticket", "0", no_tickets},
                                           {"fshare", "0", no_tickets},
                                           {"delete_time", "0", "users are never deleted"},
                                           {"default_project", "NONE", ""}};
  static const std::vector<EntityKey> project{{"oticket", "0", no_tickets},
                                              {"fshare", "0", no_tickets},
                                              {"acl", "NONE", no_lists, true},
                                              {"xacl", "NONE", no_lists, true}};
  return entity == Entity::user ? user : project;
}

std::string label_for(Entity entity, std::string_view name) {
  return fmt::format("gridengine.{}.{}", name_of(entity), name);
}

std::set<std::string> names_in_tree(const std::vector<ShareEntry>& tree, Entity entity) {
  std::set<std::string> parents;
  for (const ShareEntry& entry : tree) {
    parents.insert(parent_of_share(entry.path));
  }
  std::set<std::string> names;
  for (const ShareEntry& entry : tree) {
    const std::string name = base_name(entry.path);
    if (parents.contains(entry.path) == (entity == Entity::project) && name != "*" && !name.starts_with('@')) {
      names.insert(name);
    }
  }
  return names;
}

// A label holds only the values that are not the usual ones: "fshare=100 default_project=physics".
Labels values_for(const Site& site, Entity entity, const std::string& name) {
  Labels values;
  for (const EntityKey& key : keys_of(entity)) {
    values[std::string{key.name}] = key.usual;
  }
  if (const auto label = site.labels.find(label_for(entity, name)); label != site.labels.end()) {
    for (const std::string& item : words(label->second)) {
      const Given setting = posix_batch::as_setting(item);
      values[setting.name] = setting.value();
    }
  }
  if (const auto account = site.fairshare.default_accounts.find(name);
      entity == Entity::user && account != site.fairshare.default_accounts.end()) {
    values["default_project"] = account->second;
  }
  return values;
}

// A default project is in default_accounts, where it counts, if it is in the tree. Until then it waits in the label.
void keep_values(Site& site, Entity entity, const std::string& name, Labels values,
                 const std::set<std::string>& tree_projects) {
  if (entity == Entity::user) {
    site.fairshare.default_accounts.erase(name);
    if (std::string& project = values["default_project"]; tree_projects.contains(base_name(project))) {
      site.fairshare.default_accounts[name] = std::exchange(project, "NONE");
    }
  }
  Words unusual;
  for (const EntityKey& key : keys_of(entity)) {
    if (const std::string& value = values[std::string{key.name}]; value != key.usual) {
      unusual.push_back(fmt::format("{}={}", key.name, value));
    }
  }
  site.labels[label_for(entity, name)] = join(unusual, " ");
}

Result<std::string> checked_entity_name(const RecordLine& line) {
  const auto allowed = [](char c) { return is_word_character(c) && c != '/' && c != ':'; };
  if (!std::ranges::all_of(line.value, allowed) || line.value.starts_with('@') || line.value == "default" ||
      line.value == "template") {
    return line.refuse({.cause = fmt::format("{} cannot be a name", in_quotes(line.value))});
  }
  return line.value;
}

Result<std::string> checked_entity_value(Entity entity, const RecordLine& line, Words& warnings) {
  const auto key = std::ranges::find(keys_of(entity), line.key, &EntityKey::name);
  if (key == keys_of(entity).end()) {
    return line.refuse({.cause = fmt::format("a {} has no such key", name_of(entity))});
  }
  if (equal_ignoring_case(line.value, key->usual)) {
    return std::string{key->usual};
  }
  if (key->refused) {
    return line.refuse({.cause = fmt::format("is not supported: {}", key->why_not)});
  }
  if (key->why_not.empty()) {
    return checked_entity_name(line);
  }
  if (const Result<std::uint32_t> number = parse_count(line.value); !number) {
    return line.refuse(number.error());
  }
  warnings.push_back(fmt::format("{} is kept, but has no effect: {}", line.key, key->why_not));
  return line.value;
}

Result<Labels> read_entity(Entity entity, std::string_view text, Words& warnings) {
  Labels values;
  for (const RecordLine& line : TRY(read_record_lines(text))) {
    const std::string value =
        TRY(line.key == "name" ? checked_entity_name(line) : checked_entity_value(entity, line, warnings));
    if (!values.emplace(line.key, value).second) {
      return line.refuse({.cause = "is given twice"});
    }
  }
  Words required{"name"};
  extend(required, transformed<std::string>(keys_of(entity), &EntityKey::name));
  for (const std::string& key : required) {
    if (!values.contains(key)) {
      return fail({.cause = fmt::format("required attribute \"{}\" is missing", key),
                   .remedy = "give " + join(required, ", ")});
    }
  }
  return values;
}

}  // namespace

std::string_view name_of(Entity entity) { return entity == Entity::user ? "user" : "project"; }

std::set<std::string> names_of(const Site& site, Entity entity) {
  std::set<std::string> names = names_in_tree(site.fairshare.shares, entity);
  const std::string prefix = label_for(entity, "");
  for (const auto& [label, value] : site.labels) {
    if (label.starts_with(prefix)) {
      names.insert(label.substr(prefix.size()));
    }
  }
  for (const auto& [user, project] : entity == Entity::user ? site.fairshare.default_accounts : Labels{}) {
    names.insert(user);
  }
  return names;
}

std::string entity_text(const Site& site, Entity entity, const std::string& name) {
  const Labels values = values_for(site, entity, name);
  std::string text = fmt::format("name {}\n", printable(name));
  for (const EntityKey& key : keys_of(entity)) {
    text += fmt::format("{} {}\n", key.name, printable(values.at(std::string{key.name})));
  }
  return text;
}

Result<std::string> store_entity(Site& site, Entity entity, Change change, std::string_view text, Words& warnings) {
  Labels values = TRY(read_entity(entity, text, warnings));
  std::string name = values.at("name");
  // Someone who is only in the tree may still be added, so that a site's own set-up script runs on any site file.
  if (change == Change::add && site.labels.contains(label_for(entity, name))) {
    return fail("{} \"{}\" already exists", name_of(entity), name);
  }
  if (change == Change::modify && !names_of(site, entity).contains(name)) {
    return fail("denied: {} \"{}\" does not exist", name_of(entity), name);
  }
  if (const auto project = values.find("default_project"); project != values.end() && project->second != "NONE" &&
                                                           !names_of(site, Entity::project).contains(project->second)) {
    return fail("denied: project \"{}\" does not exist", project->second);
  }
  keep_values(site, entity, name, std::move(values), names_in_tree(site.fairshare.shares, Entity::project));
  return name;
}

Result<> remove_entity(Site& site, Entity entity, const std::string& name) {
  if (!names_of(site, entity).contains(name)) {
    return fail("denied: {} \"{}\" does not exist", name_of(entity), name);
  }
  if (names_in_tree(site.fairshare.shares, entity).contains(name)) {
    return fail("denied: may not remove {} \"{}\" still referenced in share tree", name_of(entity), name);
  }
  for (const std::string& user : entity == Entity::project ? names_of(site, Entity::user) : std::set<std::string>{}) {
    if (values_for(site, Entity::user, user).at("default_project") == name) {
      return fail("denied: project \"{}\" is still referenced in user \"{}\"", name, user);
    }
  }
  site.labels.erase(label_for(entity, name));
  if (entity == Entity::user) {
    site.fairshare.default_accounts.erase(name);
  }
  return {};
}

void replace_shares(Site& site, std::vector<ShareEntry> shares) {
  const std::set<std::string> projects = names_in_tree(shares, Entity::project);
  for (const Entity entity : {Entity::user, Entity::project}) {
    const std::set<std::string> staying = names_in_tree(shares, entity);
    for (const std::string& name : names_of(site, entity)) {
      Labels values = values_for(site, entity, name);
      if (!staying.contains(name) || (entity == Entity::user && values.at("default_project") != "NONE")) {
        keep_values(site, entity, name, std::move(values), projects);
      }
    }
  }
  site.fairshare.shares = std::move(shares);
}

}  // namespace allot::gridengine

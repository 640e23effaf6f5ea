#include "client/dialects/gridengine/qconf/site_text.h"

#include <algorithm>
#include <map>

#include "common/model/try.h"
#include "common/site/toml/editor.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

// Each value as TOML, by its key.
std::map<KeyPath, std::string> plain_values(const Site& site) {
  return {
      {{"node_timeout"}, toml_string(format_duration(site.node_timeout))},
      {{"max_queued_per_user"}, std::to_string(site.max_queued_per_user)},
      {{"fairshare", "half_life"}, toml_string(format_duration(site.fairshare.half_life))},
      {{"fairshare", "weights", "cpus"}, fmt::format("{}", site.fairshare.weights.cpus)},
      {{"fairshare", "weights", "memory"}, fmt::format("{}", site.fairshare.weights.memory)},
      {{"fairshare", "weights", "gpus"}, fmt::format("{}", site.fairshare.weights.gpus)},
      {{"hooks", "prolog"}, toml_string(site.hooks.prolog)},
      {{"hooks", "epilog"}, toml_string(site.hooks.epilog)},
  };
}

KeyPath with_key(KeyPath table, std::string key) {
  table.push_back(std::move(key));
  return table;
}

void rewrite_table(TomlEditor& editor, const KeyPath& name, const Labels& before, const Labels& after) {
  const KeyPath table = editor.as_spelt(name, name.size());
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) {
      editor.set(with_key(table, key), std::nullopt);
    }
  }
  for (const auto& [key, value] : after) {
    if (const auto old = before.find(key); old == before.end() || old->second != value) {
      editor.set(with_key(table, key), toml_string(value));
    }
  }
}

std::map<std::string, double> shares_by_path(const Site& site) {
  std::map<std::string, double> shares;
  for (const ShareEntry& entry : site.fairshare.shares) {
    shares[entry.path] = entry.shares;
  }
  return shares;
}

// The file may spell a share's path as one key, or as nested tables in which `shares` is the project's own.
void rewrite_shares(TomlEditor& editor, const Site& before, const Site& after) {
  const std::map<std::string, double> old = shares_by_path(before);
  std::map<std::string, double> unwritten = shares_by_path(after);
  if (old == unwritten) {
    return;
  }
  const KeyPath table = editor.as_spelt({"fairshare", "shares"}, 2);
  for (const KeyPath& key : editor.keys_under(table)) {
    const auto names = std::span{key}.subspan(table.size());
    const bool own = names.size() > 1 && equal_ignoring_case(names.back(), "shares");
    const std::string path = join(names.first(names.size() - (own ? 1 : 0)), "/");
    const auto kept = unwritten.extract(path);
    if (!kept || kept.mapped() != old.at(path)) {
      editor.set(key, kept ? std::optional{fmt::format("{}", kept.mapped())} : std::nullopt);
    }
  }
  for (const ShareEntry& entry : after.fairshare.shares) {
    if (unwritten.contains(entry.path)) {
      const KeyPath key = with_key(table, entry.path);
      editor.set(editor.has_table(key) ? with_key(key, "shares") : key, fmt::format("{}", entry.shares));
    }
  }
}

Site with_shares_sorted(Site site) {
  std::ranges::sort(site.fairshare.shares, {}, &ShareEntry::path);
  return site;
}

}  // namespace

Result<std::string> rewrite_site(std::string_view text, const Site& wanted) {
  const Site before = TRY(parse_site(text));
  TomlEditor editor{text};
  const std::map<KeyPath, std::string> old = plain_values(before);
  for (const auto& [key, value] : plain_values(wanted)) {
    if (value != old.at(key)) {
      editor.set(editor.as_spelt(key, key.size()), value);
    }
  }
  rewrite_shares(editor, before, wanted);
  rewrite_table(editor, {"fairshare", "default_accounts"}, before.fairshare.default_accounts,
                wanted.fairshare.default_accounts);
  rewrite_table(editor, {"labels"}, before.labels, wanted.labels);

  std::string changed = editor.text();
  const Site result = TRY(within("the site file would not be valid", parse_site(changed)));
  if (with_shares_sorted(result) != with_shares_sorted(wanted)) {
    return fail({.cause = "the site file cannot be changed in place", .remedy = "use `allot config edit`"});
  }
  return changed;
}

}  // namespace allot::gridengine

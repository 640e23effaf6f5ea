#pragma once

#include <set>
#include <string>
#include <string_view>

#include "client/dialects/posix_batch.h"
#include "common/site/site.h"

// Grid Engine's lists of users and projects. allot needs neither, so they are kept among the site's labels, and whoever
// is in the share tree is on them too.
namespace allot::gridengine {

enum class Entity { user, project };

std::string_view name_of(Entity entity);

std::set<std::string> names_of(const Site& site, Entity entity);
// Its file: the lines that -suser or -sprj prints. For an unknown name, they have the usual values.
std::string entity_text(const Site& site, Entity entity, const std::string& name);

enum class Change { add, modify };

// Takes such a file, and gives the name in it.
Result<std::string> store_entity(Site& site, Entity entity, Change change, std::string_view text, Words& warnings);
Result<> remove_entity(Site& site, Entity entity, const std::string& name);

// Puts a new share tree in. Nobody drops off the lists with the old one, and a default project counts from when it is
// in the tree.
void replace_shares(Site& site, std::vector<ShareEntry> shares);

}  // namespace allot::gridengine

#include "client/dialects/slurm/output/json_listing.h"

#include <utility>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/output/json_values.h"
#include "client/output/console.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

// Slurm numbers the shapes of its JSON apart from its releases.
constexpr std::string_view json_version = "v0.0.42";

Json meta_of(const api::ClusterInfo& cluster) {
  const Words numbers = split(release, '.');
  const Json version = Json::object({{"major", numbers.at(0)}, {"minor", numbers.at(1)}, {"micro", numbers.at(2)}});
  return Json::object({
      {"plugin", Json::object({{"data_parser", fmt::format("data_parser/{}", json_version)}})},
      {"client", Json::object({{"user", cluster.caller.name}, {"group", group_name(cluster.caller.gid)}})},
      {"slurm", Json::object({{"version", version}, {"release", release}, {"cluster", cluster.name}})},
  });
}

}  // namespace

Option json_option(bool& wanted) {
  return honoured("--json", "[VERSION]", "Print JSON, in Slurm's version v0.0.42 of it",
                  [&wanted](const Given& given) -> Result<> {
                    const std::string version = given.value();
                    if (!version.empty() && version != "latest" && version != json_version) {
                      return fail("the only version is {}", json_version);
                    }
                    wanted = true;
                    return {};
                  });
}

JsonListing::JsonListing(std::string_view key, const api::ClusterInfo& cluster, Dated dated) : key_(key) {
  if (dated == Dated::yes) {
    ending_ = fmt::format("  \"last_update\": {},\n", json_moment(cluster.now).text());
  }
  ending_ += fmt::format("  \"meta\": {},\n  \"errors\": [],\n  \"warnings\": []\n}}\n", meta_of(cluster).text());
}

void JsonListing::begin_item() {
  print_text(std::exchange(closing_, {}));
  print_text(std::exchange(has_items_, true) ? ",\n    " : fmt::format("{{\n  \"{}\": [\n    ", key_));
}

void JsonListing::add(const Json& item) {
  begin_item();
  print_text(item.text());
}

void JsonListing::add_with_list(const Json& object, std::string_view key) {
  begin_item();
  const std::string_view members = std::string_view{object.text()}.substr(1, object.text().size() - 2);
  print_text(fmt::format("{{{}{}\"{}\":[", members, members.empty() ? "" : ",", key));
  has_nested_items_ = false;
  closing_ = "]}";
}

void JsonListing::add_nested(const Json& item) {
  print_text(std::exchange(has_nested_items_, true) ? ",\n      " : "\n      ");
  print_text(item.text());
}

void JsonListing::finish() const {
  print_text(has_items_ ? fmt::format("{}\n  ],\n", closing_) : fmt::format("{{\n  \"{}\": [],\n", key_));
  print_text(ending_);
}

}  // namespace allot::slurm

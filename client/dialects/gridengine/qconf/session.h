#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/library/client.h"
#include "common/options/option.h"
#include "common/site/site.h"

namespace allot::gridengine {

// Applies the text of one of qconf's files to the site, and gives what to tell the admin.
using Loader = std::function<Result<std::string>(std::string_view text)>;

// One run of qconf. Its options change a copy of the site, and commit() applies all of that or none.
class Session {
 public:
  Result<> open();

  Result<> load_file(const std::string& path, const Loader& load);
  // The change is applied before the edited file is deleted, so a refusal loses no typing.
  Result<> edit(const std::string& text, const Loader& load);
  // To be printed once the change has been made.
  void announce(std::string line) { announcements_.push_back(std::move(line)); }
  Result<> commit();

  // "root@head"
  [[nodiscard]] std::string actor() const;

  Client client;
  api::ClusterInfo cluster;
  Site site;
  Words warnings;
  bool dry_run = false;

 private:
  Result<> forecast(const std::string& text);

  api::SiteText stored_;
  Words announcements_;
};

}  // namespace allot::gridengine

#include "client/dialects/gridengine/qconf/session.h"

#include <algorithm>

#include "client/dialects/gridengine/qconf/site_text.h"
#include "client/output/console.h"
#include "client/output/editor.h"
#include "client/output/share_tree.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot::gridengine {

Result<> Session::open() {
  cluster = TRY(client.call(api::DescribeCluster{}));
  stored_ = TRY(client.call(api::ReadSite{}));
  site = TRY(parse_site(stored_.text));
  return {};
}

std::string Session::actor() const { return fmt::format("{}@{}", cluster.caller.name, host_name()); }

Result<> Session::load_file(const std::string& path, const Loader& load) {
  const std::string text = TRY(read_file(path, limits::site_file_bytes));
  Result<std::string> done = load(text);
  if (!done) {
    return fail(done.error().cause.starts_with("line ") ? done.error().within(path) : done.error());
  }
  announce(std::move(*done));
  return {};
}

Result<> Session::edit(const std::string& text, const Loader& load) {
  if (!cluster.caller_is_admin && !dry_run) {
    return fail("denied: \"{}\" must be manager for this operation", cluster.caller.name);
  }
  bool changed = false;
  TRY(edit_in_editor(text, ".conf", [&](const std::string& edited) -> Result<> {
    changed = edited != text;
    if (changed) {
      announce(TRY(load(edited)));
    }
    return commit();
  }));
  return changed ? Result<>{} : fail("file unchanged");
}

Result<> Session::commit() {
  if (announcements_.empty()) {
    return {};
  }
  const std::string text = TRY(rewrite_site(stored_.text, site));
  const api::SiteChanges changes =
      TRY(client.call(api::ApplySite{.text = text, .based_on = stored_.revision, .dry_run = dry_run}));
  std::ranges::for_each(std::exchange(warnings, {}), warn);
  for (const Stranded& job : changes.stranded) {
    warn(fmt::format("job {} of {} can then never run: {}", job.job, job.user, job.reason));
  }
  if (changes.more_stranded > 0) {
    warn(fmt::format("nor can {}", counted(changes.more_stranded, "other job")));
  }
  const Words announced = std::exchange(announcements_, {});
  for (const std::string& line : dry_run ? changes.changes : announced) {
    print_line("{}", printable(line));
  }
  return dry_run ? forecast(text) : open();
}

Result<> Session::forecast(const std::string& text) {
  const api::ShareList list = TRY(client.call(api::ListShares{.what_if = text}));
  print_line("\n{}\nNothing was applied: this was a dry run.", share_tree_text(list.shares));
  return {};
}

}  // namespace allot::gridengine

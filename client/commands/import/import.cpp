#include "client/commands/import/import.h"

#include "client/commands/import/gres.h"
#include "client/commands/import/hooks.h"
#include "client/commands/import/partitions.h"
#include "client/commands/import/policy.h"
#include "client/commands/import/report.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot::importing {
namespace {

std::string cluster_name_in(const std::vector<Line>& conf) {
  std::string name;
  for (const Line& line : conf) {
    for (const Entry& entry : line) {
      if (equal_ignoring_case(entry.key, "ClusterName")) {
        name = lower(entry.value);
      }
    }
  }
  return name;
}

Result<Source> read_source(const std::string& path, const ReadFile& read) {
  std::vector<Line> conf = TRY(read_conf(path, read));
  if (conf.empty()) {
    return fail("{} has no settings", in_quotes(path));
  }
  // gres.conf may be missing, but not what it includes.
  const std::string gres_path = path.substr(0, path.rfind('/') + 1) + "gres.conf";
  const auto read_gres_file = [&](const std::string& file) -> Result<std::string> {
    Result<std::string> text = read(file);
    return !text && file == gres_path && text.error().fault == Fault::not_found ? Result<std::string>{""} : text;
  };
  std::vector<Line> gres = TRY(read_conf(gres_path, read_gres_file, cluster_name_in(conf)));
  return Source{std::move(conf), std::move(gres)};
}

}  // namespace

Result<Imported> import_slurm(const Request& request, const ReadFile& read) {
  Source source = TRY(read_source(request.path, read));
  const Nodes nodes = TRY(read_nodes(source));
  std::string site = TRY(top_level_text(source, nodes));
  site += TRY(nodes_text(source, nodes, request.with_hardware));
  site += TRY(partitions_text(source, nodes));
  site += TRY(fairshare_text(source));
  site += shards_text(source, nodes);
  const std::string directory = parent_of(path_from(request.working_directory, request.path));
  site += TRY(hooks_text(source, directory));
  site += TRY(power_text(source, directory));
  TRY(within("the site file that this would make is not valid", parse_site(site)));
  return Imported{.site = std::move(site), .report = report_on(source, request.with_hardware)};
}

}  // namespace allot::importing

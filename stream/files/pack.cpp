#include "stream/files/pack.h"

#include <set>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "stream/files/run_names.h"
#include "stream/files/spool.h"

namespace allot::stream {
namespace {

constexpr std::size_t most_pack_warnings = 10;

// Finds what the tasks of a submission send, each path once.
class SourceFinder {
 public:
  Result<> add(const JobRequest& request) {
    for (const SentFile& file : request.launch.transfer ? sources_of(request.launch) : std::vector<SentFile>{}) {
      // What is there now may be left from an earlier run of the job that this one waits for.
      const bool is_made_later = file.may_come_later && !file.name.empty() && !request.dependencies.empty();
      if (!is_url(file.source) && !is_made_later) {
        TRY(add_for_each_task(request, file));
      }
    }
    tasks_before_ += request.task_count();
    return {};
  }

  std::vector<SourceTree> trees;
  std::vector<std::string> warnings;
  Volume volume{"the files to send"};

 private:
  Result<> add_for_each_task(const JobRequest& request, const SentFile& file) {
    const std::set<std::string> names = names_in_pattern(file.source);
    PatternValues known{.values = {{"name", request.name}}};
    if (names.contains("user") || names.contains("home")) {
      const Account owner = TRY(find_account(own_uid()));
      known.values.insert({{"user", owner.name}, {"home", owner.home}});
    }
    const Job job{.request = {.array = request.array}};
    const bool differs = names.contains("index") || names.contains("batch_index");
    for (std::uint32_t task = 0; task < (differs ? request.task_count() : 1); ++task) {
      const std::optional<std::uint32_t> index = job.index_of(job.id + task);
      known.values["index"] = index ? std::to_string(*index) : "";
      known.values["batch_index"] = std::to_string(tasks_before_ + task);
      const Result<std::string> source = expand_pattern(file.source, known);
      if (!source) {
        return {};  // its name is not known until the job starts
      }
      TRY(add_path(path_from(request.launch.directory, *source), file.may_come_later));
    }
    return {};
  }

  Result<> add_path(const std::string& path, bool may_come_later) {
    if (!seen_.insert(path).second) {
      return {};
    }
    Result<SourceTree> tree = SourceTree::read(path, volume, warnings);
    if (!tree && tree.error().fault == Fault::not_found && may_come_later) {
      return volume.add({});
    }
    trees.push_back(TRY(std::move(tree)));
    return {};
  }

  std::set<std::string> seen_;
  std::uint64_t tasks_before_ = 0;
};

}  // namespace

Result<std::vector<std::string>> pack(const PackOrder& order) {
  SourceFinder found;
  for (const JobRequest& job : order.jobs) {
    if (const Result<> added = found.add(job); !added) {
      return fail("{}", added.error().line());  // a missing file is not a missing job
    }
  }
  if (const std::size_t count = found.warnings.size(); count > most_pack_warnings) {
    found.warnings.resize(most_pack_warnings);
    found.warnings.push_back(fmt::format("{} more are not sent", count - most_pack_warnings));
  }
  if (!order.check_only) {
    Progress progress{Progress::for_user()};
    const Bundle bundle = TRY(Bundle::create(ClusterDirectory{order.cluster_directory}, order.bundle));
    TRY(within("the files to send cannot be put aside", bundle.add(std::move(found.trees), progress)));
  }
  return std::move(found.warnings);
}

}  // namespace allot::stream

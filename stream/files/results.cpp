#include "stream/files/results.h"

#include <map>
#include <set>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "stream/files/tree.h"
#include "stream/files/url.h"

namespace allot::stream {
namespace {

class ResultFinder {
 public:
  ResultFinder(const RunFiles& run, bool limited) : run_(run), limited_(limited) {
    for (Entry& entry : run.sent().entries) {
      if (entry.is_folder) {
        sent_folders_.insert(std::move(entry.name));
      } else {
        sent_[entry.name] = {entry.size, entry.modified};
      }
    }
  }

  Results find_all() && {
    const std::vector<FetchedFiles>& fetch = run_.names().transfer().fetch;
    for (pick_ = 0; pick_ < fetch.size(); ++pick_) {
      if (const Result<> found = find(fetch[pick_]); !found && !results_.failure) {
        results_.failure = found.error();
      }
    }
    if (is_past_limit_) {
      results_.files.clear();
    }
    if (!results_.unmatched.empty()) {
      look_for_others();
    }
    return std::move(results_);
  }

 private:
  Result<> find(const FetchedFiles& fetched) {
    const std::string source = TRY(run_.names().expand(fetched.source));
    target_ = TRY(run_.names().expand(fetched.target));
    if (fetched.pick == Pick::matching) {
      return find_matching(source);
    }
    if (fetched.pick == Pick::new_files) {
      return walk(
          run_.directory(), [](const std::string& name) { return !name.contains('/'); },
          [&](const Entry& entry) -> Result<bool> {
            TRY(!entry.is_folder && is_new(entry) ? take(run_.directory(), entry) : Result<>{});
            return entry.name.empty();
          });
    }
    const std::string root = path_from(run_.directory(), source);
    const Result<> walked = walk(
        root, [](const std::string& /*name*/) { return true; },
        [&](const Entry& entry) -> Result<bool> {
          TRY(take(root, entry));
          return true;
        });
    if (walked || walked.error().fault != Fault::not_found) {
      return walked;
    }
    if (fetched.pick == Pick::required) {
      results_.missing.push_back(source);
    }
    return {};
  }

  Result<> find_matching(const std::string& pattern) {
    const PathGlob glob{pattern};
    bool has_matched = false;
    const auto is_wanted = [&](const std::string& name) { return glob.match(name) == PathGlob::Match::whole; };
    TRY(walk(run_.directory(), is_wanted, [&](const Entry& entry) -> Result<bool> {
      const PathGlob::Match match = glob.match(entry.name);
      if (match == PathGlob::Match::whole && !entry.name.empty()) {
        has_matched = true;
        TRY(is_new(entry) ? take(run_.directory(), entry) : Result<>{});
      }
      return match != PathGlob::Match::none;
    }));
    if (!has_matched) {
      results_.unmatched.push_back(pattern);
    }
    return {};
  }

  void look_for_others() {
    std::ignore = walk(
        run_.directory(), [](const std::string& /*name*/) { return false; },
        [&](const Entry& entry) -> Result<bool> {
          results_.leaves_new_files = results_.leaves_new_files || (!entry.is_folder && is_new(entry));
          return !results_.leaves_new_files;
        });
  }

  Result<> walk(const std::string& root, const std::function<bool(const std::string&)>& is_wanted,
                std::function<Result<bool>(const Entry&)> visit) {
    constexpr std::size_t most_told = 10;
    const auto skip = [&](const std::string& name, std::string_view why) {
      if (is_wanted(name) && results_.skipped.size() < most_told) {
        results_.skipped.push_back(fmt::format("{} is not fetched: it {}", printable(name), why));
      }
    };
    // A folder that the job names comes with all that its links lead to.
    return TreeWalk{.visit = std::move(visit), .skip = skip, .stays_inside = root == run_.directory()}.from(root);
  }

  // A file that is as it was sent would only undo what its owner has done to the original since. A folder's
  // original may be a link, in whose place no folder can be made.
  [[nodiscard]] bool is_new(const Entry& entry) const {
    const auto sent = sent_.find(entry.name);
    return !taken_.contains(beneath(run_.directory(), entry.name)) &&
           !(entry.is_folder && sent_folders_.contains(entry.name)) &&
           (sent == sent_.end() || sent->second != std::pair{entry.size, entry.modified});
  }

  Result<> take(const std::string& root, const Entry& entry) {
    std::string path = beneath(root, entry.name);
    taken_.insert(path);
    if (target_ == "/dev/null" || (is_url(target_) && entry.is_folder)) {
      return {};
    }
    if (const Result<> counted = limited_ ? volume_.add(entry) : Result<>{}; !counted) {
      is_past_limit_ = true;
      return counted;
    }
    const std::string name = entry.name.empty() && target_.ends_with('/') ? base_name(root) : entry.name;
    results_.files.push_back({.put = {.pick = pick_, .entry = entry},
                              .path = std::move(path),
                              .url = is_url(target_) ? url_beneath(target_, name) : ""});
    return {};
  }

  const RunFiles& run_;
  bool limited_;
  std::map<std::string, std::pair<std::uint64_t, Time>> sent_;
  std::set<std::string> sent_folders_;
  std::set<std::string> taken_;
  Volume volume_{"the results"};
  bool is_past_limit_ = false;
  std::uint32_t pick_ = 0;
  std::string target_;
  Results results_;
};

}  // namespace

Results Results::of(const RunFiles& run, bool limited) { return ResultFinder{run, limited}.find_all(); }

}  // namespace allot::stream

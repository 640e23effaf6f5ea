#include <gmock/gmock.h>

#include "common/text/lists.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct BriefListing {
  std::vector<WaitingJob> waiting;
  std::vector<JobId> ids;  // of both kinds
  std::size_t pages = 0;
};

BriefListing list_briefly(Rig& rig, api::ListJobs query = {}) {
  query.brief = true;
  BriefListing all;
  for (std::optional<JobId> from = JobId{}; from; ++all.pages) {
    query.from = *from;
    const api::JobPage page = rig.ask(bob, query).value();
    std::vector<JobId> ids = transformed(page.waiting, &WaitingJob::id);
    extend(ids, transformed(page.jobs, [](const JobView& view) { return view.job.id; }));
    std::ranges::sort(ids);
    extend(all.ids, ids);
    extend(all.waiting, page.waiting);
    from = page.more_from;
  }
  return all;
}

TEST(BriefListing, SaysOfAWaitingJobWhatTheFullOneSays) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "default_memory_per_cpu = '100M'"}));
  rig.add_node("n1");
  const JobId running = rig.submit(plain_job());
  JobRequest held = plain_job(2);
  held.name = "a name that is too long to be kept in its string";
  held.hold = true;
  JobRequest spare = plain_job();
  spare.demand.tier = spare_tier;
  spare.demand.time_limit = 2h;
  spare.demand.parts.front().memory = Megabytes{300};
  JobRequest dependent = plain_job();
  dependent.dependencies = {{{{.job = {running}}}}};
  JobRequest array = plain_job();
  array.array = *parse_array("7");
  for (const JobRequest& job : {held, spare, array, dependent}) {
    rig.submit(job);
  }

  const BriefListing listing = list_briefly(rig);

  EXPECT_THAT(listing.ids, ElementsAre(JobId{1}, JobId{2}, JobId{3}, JobId{4}, JobId{5}));
  ASSERT_THAT(transformed(listing.waiting, &WaitingJob::id), ElementsAre(JobId{2}, JobId{3}, JobId{5}));
  for (const WaitingJob& job : listing.waiting) {
    const JobView full = rig.ask(bob, api::ListJobs{.jobs = {{job.id}}})->jobs.at(0);
    EXPECT_EQ(job.name, full.job.request.name);
    EXPECT_EQ(job.user, full.job.owner.name);
    EXPECT_EQ(job.state, full.tasks.at(0).state);
    EXPECT_EQ(job.reason, full.tasks.at(0).reason);
    EXPECT_EQ(job.time_limit, full.time_limit);
  }
  EXPECT_EQ(listing.waiting[0].asked, (Resources{Cpus{2}, Megabytes{200}}));
  EXPECT_EQ(listing.waiting[1].asked, (Resources{Cpus{4}, Megabytes{300}}));
  EXPECT_THAT(transformed(listing.waiting, &WaitingJob::tier), ElementsAre("", "spare", ""));
}

// A page may end for its waiting jobs, for its others, or for the bytes that the records of either have.
TEST(BriefListing, ItsPagesHaveEachJobOnceAndInOrder) {
  Rig rig;
  std::vector<JobId> ids;
  std::vector<JobId> named;
  const auto submit = [&](std::size_t count, std::size_t one_array_in, std::size_t label_bytes) {
    api::Submit request;
    for (std::size_t at = 1; at <= count; ++at) {
      JobRequest& job = request.submission.jobs.emplace_back(plain_job());
      ids.push_back(JobId{ids.size() + 1});
      job.labels["note"].resize(label_bytes, 'x');
      job.array = at % one_array_in == 0 ? std::optional{*parse_array("1")} : std::nullopt;
      if (at % 7 == 0) {
        job.name = "seventh";
        named.push_back(ids.back());
      }
    }
    ASSERT_TRUE(rig.ask(amy, request));
  };
  submit(900, 100, 0);
  submit(600, 2, 0);
  submit(30, 10, 60'000);
  submit(30, 1, 60'000);
  submit(10, 3, 0);

  const BriefListing listing = list_briefly(rig);

  EXPECT_GE(listing.pages, 5);
  EXPECT_EQ(listing.ids, ids);
  EXPECT_EQ(list_briefly(rig, {.names = {"seventh"}}).ids, named);
  EXPECT_THAT(list_briefly(rig, {.users = {"nobody at all"}}).ids, testing::IsEmpty());
}

}  // namespace
}  // namespace allot

#include "tests/faults/simulation/retention_checker.h"

#include <algorithm>

namespace allot::faults {
namespace {

constexpr Duration listing_interval = 4s;
// The planned jobs alone never have so many.
constexpr std::size_t rows_of_a_large_job = 600;

}  // namespace

using enum Promise;

// A listing that is due is repeated until it is answered, so a master that was down cannot prune before it has.
void RetentionChecker::run_tick() {
  if (!env_.features().keep_finished) {
    return;
  }
  if (env_.now() >= next_listing_ && !are_all_pruned()) {
    clients_.ask_at_master(root_uid, api::ListJobs{.jobs = listed_jobs()},
                           [this](const api::Response& reply) { on_listing(std::get<api::JobPage>(reply.body)); });
  }
  if (large_job_) {
    clients_.ask_at_master(root_uid, api::ListJobs{.jobs = {*large_job_}}, [this](const api::Response& reply) {
      on_large_job_listed(std::get<api::JobPage>(reply.body));
    });
  }
}

void RetentionChecker::on_restore() {
  pruned_.clear();
  next_listing_ = {};
}

std::vector<JobRef> RetentionChecker::listed_jobs() const {
  std::vector<JobRef> jobs;
  for (const PlannedJob& plan : plans_) {
    if (plan.id && !pruned_.contains(*plan.id)) {
      jobs.push_back({*plan.id});
    }
  }
  return jobs;
}

void RetentionChecker::on_listing(const api::JobPage& page) {
  next_listing_ = env_.now() + listing_interval;
  require(page.pruned == page.unknown, retention_prunes_only_the_old, "a job is gone, and the master does not say why");
  for (const JobRef& job : page.pruned) {
    env_.trace("job {} has been pruned", job.id);
    env_.count("job pruned");
    const std::optional<Time> finished = last_views_[job.id].finished;
    require(finished && *finished + *env_.features().keep_finished <= env_.now(), retention_prunes_only_the_old,
            "job {} is pruned before its time", job.id);
    pruned_.insert(job.id);
  }
  for (const JobView& job : page.jobs) {
    last_views_[job.job.id] = job;
  }
  for (const JobView& job : page.jobs) {
    if (const PlannedJob& plan = plans_.at(std::stoul(job.job.request.name)); plan.after && !job.finished) {
      check_dependency(plan);
    }
  }
}

// A finished job that is requeued may name one that was pruned meanwhile.
void RetentionChecker::check_dependency(const PlannedJob& dependent) const {
  const JobId needed = *plans_[*dependent.after].id;
  require(!pruned_.contains(needed) || dependent.requeued, retention_prunes_only_the_old,
          "job {} is pruned while job {} names it", needed, *dependent.id);
  const std::optional<Time> finished = last_views_.at(needed).finished;
  if (!pruned_.contains(needed) && finished && *finished + (2 * *env_.features().keep_finished) < env_.now()) {
    env_.count("old job kept for a dependent");
  }
}

void RetentionChecker::on_large_job_listed(const api::JobPage& page) {
  if (page.pruned.empty() || !std::exchange(large_job_, std::nullopt)) {
    return;
  }
  if (master_.incarnation() != 0 && master_.count_rows_of_jobs() > rows_of_a_large_job) {
    env_.count("crash in the middle of pruning");
    master_.kill("it is killed in the middle of pruning");
  }
}

std::map<std::string, JobView> RetentionChecker::last_views() const {
  std::map<std::string, JobView> views;
  for (const PlannedJob& plan : plans_) {
    if (plan.id) {
      views[plan.job().name] = last_views_.at(*plan.id);
    }
  }
  return views;
}

}  // namespace allot::faults

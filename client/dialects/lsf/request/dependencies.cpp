#include "client/dialects/lsf/request/dependencies.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "client/dialects/lsf/request/formula.h"
#include "client/dialects/lsf/request/values.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::lsf {
namespace {

using AllOf = std::vector<Dependency>;

struct Test {
  std::string_view name;
  After after;
  std::string_view second_argument;
};

constexpr auto tests = std::to_array<Test>({{"done", After::success},
                                            {"post_done", After::success},
                                            {"ended", After::end},
                                            {"exit", After::failure},
                                            {"started", After::start},
                                            {"numdone", After::success, "*"},
                                            {"numended", After::end, "*"},
                                            {"numstart", After::start, "*"}});

Result<AllOf> after_jobs(After after, std::string_view argument, const NameLookup& jobs_named) {
  std::string_view job = unquoted(argument);
  if (job.ends_with("[*]")) {
    if (after != After::success) {
      return fail("only done() can pair the tasks of two arrays, in {}", in_quotes(argument));
    }
    job.remove_suffix(3);
    after = After::same_task;
  }
  // Quotes make a name of digits.
  if (const Result<JobRef> id = parse_job_id(job); id && is_digit(trim(argument).front())) {
    return AllOf{{.any_of = {{after, *id}}}};
  }
  const JobName named = TRY(parse_job_name(job));
  const std::vector<JobId> ids = TRY(jobs_named(named.name));
  const auto indices = named.array ? std::optional{named.array->indices} : std::nullopt;
  return transformed(ids, [&](JobId id) { return Dependency{.any_of = {{after, {.id = id, .indices = indices}}}}; });
}

Result<AllOf> dependencies_of_term(std::string_view term, const NameLookup& jobs_named) {
  const std::size_t open = term.find('(');
  if (open == std::string_view::npos || !term.ends_with(')')) {
    return after_jobs(After::success, term, jobs_named);
  }
  const std::string_view inside = term.substr(open + 1, term.size() - open - 2);
  const std::size_t comma = std::min(inside.find(',', inside.contains(']') ? inside.rfind(']') : 0), inside.size());
  const std::string_view second = trim(inside.substr(std::min(comma + 1, inside.size())));
  const std::string name = lower(trim(term.substr(0, open)));
  const auto* test = std::ranges::find(tests, name, &Test::name);
  if (test == tests.end() || test->second_argument != second || unquoted(inside.substr(0, comma)).empty()) {
    return fail({.cause = fmt::format("the condition {} is not supported", in_quotes(term)),
                 .remedy = "use done(JOB), ended(JOB), exit(JOB) or started(JOB)"});
  }
  return after_jobs(test->after, inside.substr(0, comma), jobs_named);
}

std::size_t conditions_in(const AllOf& all) {
  return summed(all, [](const Dependency& dependency) { return dependency.any_of.size(); });
}

std::unexpected<Error> too_many_conditions() {
  return fail("the dependencies come to more than {} conditions", limits::dependencies);
}

// (a && b) || c is (a || c) && (b || c).
Result<AllOf> either_of(const AllOf& left, const AllOf& right) {
  if (conditions_in(left) * right.size() + conditions_in(right) * left.size() > limits::dependencies) {
    return too_many_conditions();
  }
  AllOf all;
  for (const Dependency& first : left) {
    for (const Dependency& second : right) {
      std::ranges::copy(second.any_of, std::back_inserter(all.emplace_back(first).any_of));
    }
  }
  return all;
}

Result<AllOf> dependencies_of(const Formula& formula, const NameLookup& jobs_named) {
  if (formula.kind == Formula::Kind::term) {
    return dependencies_of_term(formula.term, jobs_named);
  }
  if (formula.kind == Formula::Kind::negation) {
    return fail({.cause = "a dependency cannot be negated", .remedy = "use exit(JOB) to wait for a failure"});
  }
  AllOf all;
  for (const Formula& operand : formula.operands) {
    AllOf next = TRY(dependencies_of(operand, jobs_named));
    if (formula.kind == Formula::Kind::any_of && !all.empty()) {
      all = TRY(either_of(all, next));
    } else {
      extend(all, std::move(next));
    }
    if (all.size() > limits::dependencies) {
      return too_many_conditions();
    }
  }
  return all;
}

}  // namespace

Result<std::vector<Dependency>> parse_dependencies(std::string_view text, const NameLookup& jobs_named) {
  return dependencies_of(TRY(parse_formula(text)), jobs_named);
}

Result<std::vector<JobId>> own_jobs_named(const std::string& name) {
  Client client;
  const Result<std::string> user = caller_name(client);
  if (!user) {
    return std::vector{JobId{}};  // for a dry run, which needs no cluster; no master accepts it
  }
  const api::ListJobs query{
      .finished_since = wall_clock() - clean_period, .users = {*user}, .detail = api::Detail::summary};
  std::vector<JobId> found;
  std::vector<JobId> latest;
  TRY(for_each_job(client, query, [&](const JobView& view) {
    if (glob_matches(name, view.job.request.name)) {
      latest = {view.job.id};
      if (name.contains('*') || view.tally.active() > 0) {
        found.push_back(view.job.id);
      }
    }
  }));
  if (latest.empty()) {
    return fail("{}: No matching job found", printable(name));
  }
  return found.empty() ? latest : found;
}

}  // namespace allot::lsf

#include "master/simulate/report.h"

#include <gmock/gmock.h>

#include "master/simulate/chart.h"

namespace allot {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string page_of(std::string_view title, std::vector<ScheduledJob> jobs) {
  const Schedule schedule{.cpus = Cpus{4}, .jobs = std::move(jobs), .refused = 1, .first_refusal = "<b>"};
  return report_page(title, {}, schedule, figures_of(schedule));
}

TEST(StackedChart, ColumnHoldsTheMeanOfItsSeconds) {
  StackedChart chart{1000, 1000 + (10 * StackedChart::columns), 2};
  chart.add(1, 1005, 1022, 4);
  chart.add(1, 1041, 1042, 10);
  chart.add(0, 1000, 1000 + (10 * StackedChart::columns), 3);

  const std::vector<double> means = chart.means(1);
  EXPECT_THAT(std::vector(means.begin(), means.begin() + 6),
              testing::Pointwise(testing::DoubleNear(1e-9), {2.0, 4.0, 0.8, 0.0, 1.0, 0.0}));
  EXPECT_THAT(chart.means(0), testing::Each(3));
}

TEST(Report, GivesWaitsBySizeAndUser) {
  const std::string page = page_of("t", {{.job = {.user = "amy", .run = 300, .cpus = 3}, .start = 0},
                                         {.job = {.user = "bob", .run = 100, .cpus = 1}, .start = 120}});
  EXPECT_THAT(page, HasSubstr("<td>1</td><td>1</td><td>2m</td>"));
  EXPECT_THAT(page, HasSubstr("<td>3 to 4</td><td>1</td><td>0s</td>"));
  EXPECT_THAT(page, HasSubstr("amy</span></td><td>1</td><td>90.0 %</td>"));
}

TEST(Report, NamesStayText) {
  const std::string page = page_of("</title><script>", {{.job = {.user = "<script>\x1b", .run = 1, .cpus = 1}}});
  EXPECT_THAT(page, Not(testing::AnyOf(HasSubstr("<script"), HasSubstr("<b>"), HasSubstr("\x1b"))));
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;\\x1b"));
}

TEST(Report, NoJobsOrNoTimeStillMakesAPage) {
  EXPECT_THAT(page_of("t", {}), HasSubstr("0 jobs on 4 cpus"));
  EXPECT_THAT(page_of("t", {{.job = {.user = "amy", .cpus = 1}}}), Not(HasSubstr("nan")));
}

}  // namespace
}  // namespace allot

#include "client/dialects/slurm/shape.h"

#include <gmock/gmock.h>

#include "client/dialects/slurm/command.h"
#include "common/text/strings.h"
#include "tests/client/dialects/cases.h"

namespace allot::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SlurmShape : public SubmitTest {
 protected:
  SlurmShape() : SubmitTest(dialect()) {}

  // "nodes/tasks/cpus/gpus/megabytes"
  [[nodiscard]] std::string size_of(std::string_view options) const {
    const Totals totals = totals_of(job_of(options).demand);
    return fmt::format("{}/{}/{}/{}/{}", totals.nodes ? std::to_string(*totals.nodes) : "-", totals.tasks,
                       totals.cpus.value, in_cards(totals.gpus), totals.memory.value_or(Megabytes{}).value);
  }

  [[nodiscard]] Words layout_of(std::string_view options) const {
    Words parts;
    const JobRequest job = job_of(options);
    for (const Part& part : job.demand.parts) {
      parts.push_back(
          fmt::format("{}x{} {}", part.min_nodes.value_or(0), part.tasks_per_node.value_or(0), part.selector));
    }
    return parts;
  }
};

TEST_F(SlurmShape, CountsFollowFromOneAnother) {
  for (const auto& [options, size] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"-N3", "3/3/3/0/0"},
           {"-N2-4", "-/2/2/0/0"},
           {"-N2-4 --ntasks-per-node=2", "-/4/4/0/0"},
           {"-n8 --ntasks-per-node=3", "3/8/8/0/0"},
           {"-N2 -n4 --ntasks-per-node=8", "2/4/4/0/0"},
           {"-N4 -n2", "2/2/2/0/0"},
           {"-N2 -G4 --ntasks-per-gpu=2", "2/8/8/4/0"},
           {"-N2 --gres=gpu:2 --ntasks-per-gpu=3", "2/12/12/4/0"},
           {"-n4 --ntasks-per-gpu=2", "-/4/4/2/0"},
           {"-G4 --gpus-per-task=2", "-/2/2/4/0"},
           {"-G8 --gpus-per-node=2", "4/4/4/8/0"},
           {"-N2 --gpus-per-node=4 --cpus-per-gpu=3 --mem-per-gpu=1G", "2/2/24/8/8192"},
           {"-N1 --gpus-per-socket=2 --sockets-per-node=2", "1/1/1/4/0"},
           {"-n2 --tres-per-task=cpu=3,gres/gpu=1", "-/2/6/2/0"},
           {"-N2 --mincpus=4", "2/2/8/0/0"},
           {"-N1 --gres=mps:50", "1/1/1/0.5/0"},
           {"-N1 --gres=gpu:4 --gres=none", "1/1/1/0/0"},
           {"-N2 --mem=1500K", "2/2/2/0/4"},
       }) {
    EXPECT_EQ(size_of(options), size) << options;
  }
}

TEST_F(SlurmShape, ContradictionsAreNamed) {
  for (const auto& [options, word] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"-n9 -N2 --ntasks-per-node=4", "need 3 nodes"},
           {"-c2 -G1 --cpus-per-gpu=2", "--cpus-per-gpu"},
           {"--cpus-per-gpu=2", "needs a GPU"},
           {"--mem=1G --mem-per-gpu=1G -G1", "--mem-per-gpu"},
           {"-G5 --gpus-per-node=2", "no multiple"},
           {"--gres=gpu:1 --gpus-per-node=2", "different numbers"},
           {"--gres=gpu:a:1,gpu:b:1", "one model"},
           {"--gres=gres:", "NAME[:TYPE][:COUNT]"},
           {"-N1000000 --ntasks-per-node=1000000", "the limit is"},
           {"-N1 -C 'a*2'", "counts 2 nodes"},
           {"-N4-2", "reversed"},
       }) {
    EXPECT_THAT(refusal_of(options), HasSubstr(std::string{word})) << options;
  }
}

TEST_F(SlurmShape, TasksPerNodeIsACeilingEvenWhereTheTasksDoNotDivide) {
  EXPECT_THAT(layout_of("-N4 -n10 --ntasks-per-node=4"), ElementsAre("4x3 "));
  EXPECT_THAT(layout_of("-N4 -n9 --ntasks-per-node=3"), ElementsAre("1x3 ", "3x2 "));
}

TEST_F(SlurmShape, CountedFeaturesBecomeParts) {
  EXPECT_THAT(layout_of("-C '[big*1&(a|b)*2]' --ntasks-per-node=4"), ElementsAre("1x4 big", "2x4 (a | b)"));
  EXPECT_THAT(layout_of("-N3 -C 'big*1'"), ElementsAre("1x1 big", "2x1 "));
}

TEST_F(SlurmShape, ANodeListIsRequiredOrAChoice) {
  const Part all = job_of("-w g[01-02]").demand.parts.front();
  EXPECT_EQ(all.tasks, 2);
  EXPECT_THAT(all.required_nodes, ElementsAre("g01", "g02"));
  const Part one = job_of("-N1 -w g[01-02]").demand.parts.front();
  EXPECT_TRUE(one.required_nodes.empty());
  EXPECT_EQ(one.selector, "name==g01 | name==g02");
}

TEST_F(SlurmShape, GresHasModelsAndTheSitesOwnResources) {
  const Demand demand = job_of("--gres=gpu:2080ti,bandwidth:2K,fpga -L matlab:2,ansys").demand;
  EXPECT_EQ(demand.parts.front().gpu_model, "2080ti");
  EXPECT_EQ(demand.parts.front().gpus, one_gpu);
  EXPECT_EQ(demand.counted, (Counts{{"ansys", 1}, {"bandwidth", 2048}, {"fpga", 1}, {"matlab", 2}}));
}

TEST_F(SlurmShape, NoMemoryMeansAllOfIt) { EXPECT_TRUE(job_of("--mem=0").demand.parts.front().all_memory); }

TEST_F(SlurmShape, APartSurvivesBeingRestated) {
  for (const std::string_view options : {"", "-N2 -n8 -c2 --mem-per-cpu=1G", "-N3 --ntasks-per-node=4 --gres=gpu:a:2",
                                         "-n4 --gpus-per-task=1 -C '[a|b]&c' -x n1", "-G3 --mem=0 --exclusive"}) {
    const std::vector<Part> parts = job_of(options).demand.parts;
    Words warnings;
    EXPECT_TRUE(parts_of(shape_of(parts.front()), warnings) == parts) << options;
  }
}

TEST(SlurmConstraint, OperatorsBindFromTheLeft) {
  EXPECT_EQ(parse_constraint("a|b&c")->selector, "(a | b) & c");
  EXPECT_EQ(parse_constraint("a,b|c")->selector, "(a & b) | c");
  EXPECT_EQ(parse_constraint("a & (b|c)")->selector, "a & (b | c)");
  EXPECT_EQ(parse_constraint("ib&[r1|r2]"), (Constraint{.selector = "ib", .one_of = {"r1", "r2"}}));
}

TEST(SlurmConstraint, MalformedOnesAreRefused) {
  for (const std::string& text :
       Words{"a&", "(a", "a)", "[a|b", "a*", "a*1|b*1", "[a|b]&[c|d]", std::string(9999, '(')}) {
    EXPECT_FALSE(parse_constraint(text)) << text;
  }
}

}  // namespace
}  // namespace allot::slurm

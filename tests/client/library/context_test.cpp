#include "client/library/context.h"

#include <sys/stat.h>

#include <cstdlib>
#include <thread>

#include <gmock/gmock.h>

namespace allot {
namespace {

class Capture : public testing::Test {
 protected:
  void SetUp() override { ::clearenv(); }
  void TearDown() override {
    ::clearenv();
    for (const std::string& assignment : saved_) {
      const std::size_t equals = assignment.find('=');
      set({{assignment.substr(0, equals), assignment.substr(equals + 1)}});
    }
  }
  static void set(const Labels& variables) {
    for (const auto& [name, value] : variables) {
      ::setenv(name.c_str(), value.c_str(), 1);
    }
  }

 private:
  std::vector<std::string> saved_ = whole_environment();
};

TEST_F(Capture, OutsideAJobEverythingIsTheUsers) {
  set({{"TMPDIR", "/mine"}, {"CUDA_VISIBLE_DEVICES", "1"}});
  EXPECT_THAT(capture_context().environment, testing::UnorderedElementsAre("TMPDIR=/mine", "CUDA_VISIBLE_DEVICES=1"));
}

TEST_F(Capture, TwoThreadsAtOnceLeaveTheUmaskAlone) {
  const mode_t before = ::umask(027);
  const auto capture_often = [] {
    for (int round = 0; round < 2000; ++round) {
      ASSERT_EQ(capture_context().umask, 027U);
    }
  };
  {
    const std::jthread other{capture_often};
    capture_often();
  }
  EXPECT_EQ(::umask(before), 027U);
}

TEST_F(Capture, InsideAJobWhatItSetIsLeftBehind) {
  Submission outer{.payload = {.context = {.variables = {{"SLURM_JOB_ID", "7"}}}},
                   .jobs = {{.launch = {.variables = {{"SLURM_NTASKS", "2"}}}}}};
  declare_job_variables(outer);
  set(outer.payload.context.variables);
  set(outer.jobs.front().launch.variables);
  set({{"ALLOT_JOB_ID", "7"}, {"TMPDIR", "/scratch/7"}, {"HYDRA_LAUNCHER", "rsh"}});
  set({{"ALLOT_DIR", "/c"}, {"SLURM_TIME_FORMAT", "x"}, {"SBATCH_ACCOUNT", "y"}});
  EXPECT_THAT(capture_context().environment,
              testing::UnorderedElementsAre("ALLOT_DIR=/c", "SLURM_TIME_FORMAT=x", "SBATCH_ACCOUNT=y"));
}

TEST_F(Capture, ACleanEnvironmentStillFindsTheCluster) {
  set({{"ALLOT_DIR", "/c"}, {"A", "1"}, {"B", "2"}});
  Context context = capture_context();
  drop_environment(context);
  for (const char* assignment : {"A", "C=x=y", "C=3", "UNSET"}) {
    EXPECT_TRUE(export_variable(context, assignment));
  }
  EXPECT_THAT(context.environment, testing::ElementsAre("ALLOT_DIR=/c", "A=1", "C=3"));
}

}  // namespace
}  // namespace allot

#include "client/dialects/slurm/submit/task_wrappers.h"

#include <gmock/gmock.h>

#include "common/system/files.h"
#include "common/system/process.h"

namespace allot::slurm {
namespace {

// CUDA's, ROCr's and HIP's lists for the second task of a job that has four cards, two for each.
std::string lists_of_second_task(Words variables) {
  variables.insert(variables.end(), {"SLURM_LOCALID=1", "ALLOT_GPUS=4"});
  const Words show{"/bin/sh", "-c",
                   R"(echo "$CUDA_VISIBLE_DEVICES|${ROCR_VISIBLE_DEVICES-no}|${HIP_VISIBLE_DEVICES-no}")"};
  Pipe pipe = make_pipe().value();
  const Process task =
      Process::start(
          {.arguments = with_own_gpus(show, 2), .environment = variables, .descriptors = {-1, pipe.write.get(), 2}})
          .value();
  pipe.write.reset();
  return read_all(pipe.read.get(), "its output").value();
}

TEST(OwnGpus, ATaskSeesItsCardsWhateverTheirVendor) {
  EXPECT_EQ(lists_of_second_task({"CUDA_VISIBLE_DEVICES=1,3,5,7"}), "5,7|no|no\n");
  EXPECT_EQ(lists_of_second_task({"CUDA_VISIBLE_DEVICES=0,1,2,3", "ROCR_VISIBLE_DEVICES=1,3,5,7"}), "0,1|5,7|0,1\n");
  EXPECT_EQ(lists_of_second_task({"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=1,3,5,7"}), "|5,7|0,1\n");
  EXPECT_EQ(lists_of_second_task({"CUDA_VISIBLE_DEVICES=4", "ROCR_VISIBLE_DEVICES=1,3,5"}), "4|5|0\n");
}

}  // namespace
}  // namespace allot::slurm

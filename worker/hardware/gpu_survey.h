#pragma once

#include <functional>
#include <string>
#include <vector>

#include "worker/protocol/cards.h"

// Asks the drivers. Any of their calls may hang, so only a process that the worker can give up on makes them.
namespace allot::worker {

// Tests give their own.
struct GpuDrivers {
  std::string nvml = "libnvidia-ml.so.1";
  std::string root;               // leads the paths under /sys and /proc
  std::vector<std::string> hung;  // from an earlier survey that is still stuck on them; they are not asked
};

// Whether a survey could find anything. It calls no driver.
bool has_gpu_driver(const GpuDrivers& drivers);
// May leave threads behind that are stuck in a driver.
GpuSurvey survey_gpus(const GpuDrivers& drivers);

// The rest is for the files of the vendors.

GpuSurvey survey_nvidia(const GpuDrivers& drivers);
GpuSurvey survey_amd(const GpuDrivers& drivers);

// Runs each in a thread, so that a card that hangs holds up no other, and joins their results in order.
GpuSurvey survey_each(const std::vector<std::function<GpuSurvey()>>& cards, const std::string& vendor,
                      const GpuDrivers& drivers);

// "NVIDIA GeForce RTX 2080 Ti" becomes "rtx_2080_ti".
std::string gpu_model_name(std::string_view product);
std::string pci_directory(const GpuDrivers& drivers, const std::string& address);
CpuSet cpus_near(const std::string& device_directory);

}  // namespace allot::worker

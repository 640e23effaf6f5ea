#pragma once

#include <functional>
#include <string>
#include <vector>

#include "worker/core/machine.h"

namespace allot::worker {

struct Gpu {
  Card card;
  std::function<CardReading()> read;
};

// In the order of their PCI addresses. `root` leads the paths under /sys and /dev, and is empty outside tests.
std::vector<Gpu> find_nvidia_gpus(const std::string& library, const std::string& root);
std::vector<Gpu> find_amd_gpus(const std::string& root);

// Those that a list such as CUDA_VISIBLE_DEVICES names, by position or by the start of their names.
std::vector<Gpu> keep_visible(std::vector<Gpu> gpus, const std::string& list);

// "NVIDIA GeForce RTX 2080 Ti" becomes "rtx_2080_ti".
std::string gpu_model_name(std::string_view product);
CpuSet cpus_near(const std::string& device_directory);

}  // namespace allot::worker

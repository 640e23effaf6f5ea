#include "worker/hardware/gpus.h"

#include <algorithm>

#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/hardware/topology.h"

namespace allot::worker {

std::vector<Gpu> keep_visible(std::vector<Gpu> gpus, const std::string& list) {
  const auto names = words(list, ", ");
  std::vector<Gpu> visible;
  for (std::size_t position = 0; position < gpus.size(); ++position) {
    if (std::ranges::any_of(names, [&](const auto& name) {
          return name == std::to_string(position) ||
                 (name.starts_with("GPU-") && gpus[position].card.name.starts_with(name));
        })) {
      visible.push_back(std::move(gpus[position]));
    }
  }
  return visible;
}

std::string gpu_model_name(std::string_view product) {
  auto parts = words(lower(product), " \t\n-_/()");
  std::erase_if(parts, [](const auto& part) {
    return part == "nvidia" || part == "geforce" || part == "tesla" || part == "quadro" || part == "amd" ||
           part == "instinct";
  });
  return parts.empty() ? "gpu" : join(parts, "_");
}

CpuSet cpus_near(const std::string& device_directory) {
  return parse_cpu_list(read_file(device_directory + "/local_cpulist").value_or(""));
}

}  // namespace allot::worker

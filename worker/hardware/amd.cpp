#include <algorithm>
#include <cstdlib>

#include "common/system/files.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "worker/hardware/gpus.h"
#include "worker/host/cgroup.h"

// AMD's compute driver, KFD, lists the cards that ROCm can use, in ROCm's order.
namespace allot::worker {
namespace {

constexpr std::uint32_t drm_major = 226;

std::int64_t sysfs_number(const std::string& path) { return number_after(read_file(path).value_or("")).value_or(0); }

CardReading read_amd(const std::string& kfd, const std::string& device, std::int64_t gpu_id) {
  const bool in_use = std::ranges::any_of(list_directory(kfd + "/proc"), [&](const auto& pid) {
    return sysfs_number(fmt::format("{}/proc/{}/vram_{}", kfd, pid, gpu_id)) > 0;
  });
  return {.in_use = in_use,
          .utilisation = static_cast<double>(sysfs_number(device + "/gpu_busy_percent")) / 100,
          .memory = {in_use ? sysfs_number(device + "/mem_info_vram_used") >> 20 : 0}};
}

}  // namespace

std::vector<Gpu> find_amd_gpus(const std::string& root) {
  const auto kfd = root + "/sys/class/kfd/kfd";
  auto nodes = list_directory(kfd + "/topology/nodes");
  std::ranges::sort(nodes, host_order);
  std::vector<Gpu> gpus;
  for (const auto& node : nodes) {
    const auto directory = fmt::format("{}/topology/nodes/{}", kfd, node);
    const auto gpu_id = sysfs_number(directory + "/gpu_id");
    const auto minor = number_after(read_file(directory + "/properties").value_or(""), "drm_render_minor ");
    if (gpu_id == 0 || !minor) {
      continue;  // a cpu
    }
    const auto device = fmt::format("{}/sys/class/drm/renderD{}/device", root, *minor);
    const auto text = [&](const char* file) { return std::string{trim(read_file(device + file).value_or(""))}; };
    const auto product = text("/product_name");
    const auto unique_id = text("/unique_id");
    Card card{.description = {.model = gpu_model_name(product.empty() ? "radeon " + text("/device") : product),
                              .memory = {sysfs_number(device + "/mem_info_vram_total") >> 20}},
              .vendor = Vendor::amd,
              .name = unique_id.empty() ? std::to_string(gpus.size()) : "GPU-" + unique_id,
              .nearby = cpus_near(device),
              .devices = {{drm_major, static_cast<std::uint32_t>(*minor)}}};
    gpus.push_back({std::move(card), [=] { return read_amd(kfd, device, gpu_id); }});
  }
  // ROCm counts only the cards that it can open, so fencing would shift the positions of those known by no other name.
  if (!std::ranges::all_of(gpus, [](const Gpu& gpu) { return gpu.card.name.starts_with("GPU-"); })) {
    for (auto& gpu : gpus) {
      gpu.card.devices.clear();
    }
  }
  return gpus;
}

}  // namespace allot::worker

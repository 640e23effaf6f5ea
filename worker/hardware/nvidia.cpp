#include <dlfcn.h>

#include <array>
#include <map>
#include <memory>

#include "common/system/log.h"
#include "common/text/lists.h"
#include "worker/hardware/gpus.h"

namespace allot::worker {
namespace {

// The little of NVML's interface that we use, so that building needs nothing of NVIDIA's.
using NvmlDevice = void*;
constexpr int nvml_success = 0;
constexpr int nvml_insufficient_size = 7;
constexpr std::uint32_t nvidia_major = 195;

struct NvmlMemory {
  unsigned long long total, free, used;
};

struct NvmlUtilisation {
  unsigned gpu, memory;
};

struct NvmlPci {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

class Nvml {
 public:
  explicit Nvml(const std::string& library)
      : library_(::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)), status_(call("nvmlInit_v2")) {
    if (library_ != nullptr && status_ != nvml_success) {
      log::warning("{} does not start (error {}), so no NVIDIA GPU is offered; see what nvidia-smi says", library,
                   status_);
    }
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (status_ == nvml_success) {
      call("nvmlShutdown");
    }
    if (library_ != nullptr) {
      ::dlclose(library_);
    }
  }

  template <class... Args>
  int call(const char* name, Args... args) const {
    auto* function = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
    return function != nullptr ? reinterpret_cast<int (*)(Args...)>(function)(args...) : -1;
  }

  std::string text(const char* name, NvmlDevice device) const {
    std::array<char, 128> buffer{};
    call(name, device, buffer.data(), unsigned{buffer.size() - 1});
    return buffer.data();
  }

  NvmlMemory memory(NvmlDevice device) const {
    NvmlMemory memory{};
    call("nvmlDeviceGetMemoryInfo", device, &memory);
    return memory;
  }

 private:
  void* library_;
  int status_;
};

CardReading read_nvidia(const Nvml& nvml, NvmlDevice device) {
  NvmlUtilisation utilisation{};
  nvml.call("nvmlDeviceGetUtilizationRates", device, &utilisation);
  // Asked with no room for any, it says whether there are some. A card that has fallen off the bus is kept back too.
  constexpr int gpu_is_lost = 15;
  unsigned count = 0;
  const int status = nvml.call("nvmlDeviceGetComputeRunningProcesses_v2", device, &count, static_cast<void*>(nullptr));
  const bool in_use = status == nvml_insufficient_size || status == gpu_is_lost;
  return {.in_use = in_use,
          .utilisation = utilisation.gpu / 100.0,
          .memory = {in_use ? static_cast<std::int64_t>(nvml.memory(device).used >> 20U) : 0}};
}

}  // namespace

std::vector<Gpu> find_nvidia_gpus(const std::string& library, const std::string& root) {
  const auto nvml = std::make_shared<Nvml>(library);
  unsigned count = 0;
  nvml->call("nvmlDeviceGetCount_v2", &count);
  std::multimap<std::string, Gpu> by_address;
  for (unsigned index = 0; index < count; ++index) {
    NvmlDevice device = nullptr;
    if (nvml->call("nvmlDeviceGetHandleByIndex_v2", index, &device) != nvml_success) {
      continue;  // a cgroup around us denies it
    }
    NvmlPci pci{};
    nvml->call("nvmlDeviceGetPciInfo_v3", device, &pci);
    const auto address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
    Card card{.description = {.model = gpu_model_name(nvml->text("nvmlDeviceGetName", device)),
                              .memory = {static_cast<std::int64_t>(nvml->memory(device).total >> 20U)}},
              .name = nvml->text("nvmlDeviceGetUUID", device),
              .nearby = cpus_near(fmt::format("{}/sys/bus/pci/devices/{}", root, address))};
    if (unsigned minor = 0; nvml->call("nvmlDeviceGetMinorNumber", device, &minor) == nvml_success) {
      card.devices.push_back({nvidia_major, minor});
    }
    by_address.emplace(address, Gpu{std::move(card), [nvml, device] { return read_nvidia(*nvml, device); }});
  }
  return transformed(by_address, [](auto& entry) { return std::move(entry.second); });
}

}  // namespace allot::worker

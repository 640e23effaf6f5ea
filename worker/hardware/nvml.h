#pragma once

#include <dlfcn.h>

#include <array>
#include <string>

// The little of NVIDIA's interface that we use, so that building needs nothing of theirs.
namespace allot::worker::nvml {

using Handle = void*;

enum class Status {
  success = 0,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  insufficient_power = 8,
  driver_not_loaded = 9,
  interrupt_issue = 11,
  library_not_found = 12,
  function_not_found = 13,
  gpu_is_lost = 15,
  reset_required = 16,
  blocked_by_system = 17,
  version_mismatch = 18,
  gpu_not_found = 28,
};

struct Memory {
  unsigned long long total, free, used;
};

struct Utilisation {
  unsigned gpu, memory;
};

struct Pci {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

// Never shut down or unloaded: a thread may be stuck in it, and the process ends after one survey.
class Library {
 public:
  explicit Library(const std::string& name) : library_(::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

  template <class... Args>
  Status call(const char* name, Args... args) const {
    if (library_ == nullptr) {
      return Status::library_not_found;
    }
    auto* function = reinterpret_cast<Status (*)(Args...)>(::dlsym(library_, name));
    return function != nullptr ? function(args...) : Status::function_not_found;
  }

 private:
  void* library_;
};

}  // namespace allot::worker::nvml

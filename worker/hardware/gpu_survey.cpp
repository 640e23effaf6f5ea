#include "worker/hardware/gpu_survey.h"

#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "worker/hardware/topology.h"

namespace allot::worker {
namespace {

// For the next card to answer. One that nothing holds open takes a second or two to start.
constexpr Duration card_timeout = std::chrono::seconds{5};

void append_survey(GpuSurvey& whole, GpuSurvey part) {
  extend(whole.cards, std::move(part.cards));
  extend(whole.hung, std::move(part.hung));
  if (whole.fault.empty()) {
    whole.fault = std::move(part.fault);
  }
}

// Outlives survey_each() where a thread does.
struct CardAnswers {
  std::mutex mutex;
  std::condition_variable arrived;
  std::vector<GpuSurvey> surveys;
  std::size_t count = 0;
};

}  // namespace

bool has_gpu_driver(const GpuDrivers& drivers) {
  const std::unique_ptr<void, int (*)(void*)> nvml{::dlopen(drivers.nvml.c_str(), RTLD_LAZY | RTLD_LOCAL), ::dlclose};
  return nvml != nullptr || path_exists(drivers.root + "/sys/module/amdgpu") ||
         path_exists(drivers.root + "/sys/class/kfd");
}

GpuSurvey survey_gpus(const GpuDrivers& drivers) {
  GpuSurvey survey = survey_nvidia(drivers);
  append_survey(survey, survey_amd(drivers));
  return survey;
}

GpuSurvey survey_each(const std::vector<std::function<GpuSurvey()>>& cards, const std::string& vendor,
                      const GpuDrivers& drivers) {
  const auto answers = std::make_shared<CardAnswers>();
  for (std::size_t position = 0; position < cards.size(); ++position) {
    answers->surveys.push_back(
        {.fault = fmt::format("an {} card does not answer", vendor), .hung = {fmt::format("{}{}", vendor, position)}});
  }
  std::size_t asked = 0;
  for (std::size_t position = 0; position < cards.size(); ++position) {
    if (std::ranges::count(drivers.hung, fmt::format("{}{}", vendor, position)) > 0) {
      continue;
    }
    ++asked;
    std::thread{[answers, position, ask = cards[position]] {
      GpuSurvey answer = ask();
      const std::scoped_lock lock{answers->mutex};
      answers->surveys[position] = std::move(answer);
      ++answers->count;
      answers->arrived.notify_one();
    }}.detach();
  }
  std::unique_lock lock{answers->mutex};
  for (std::size_t seen = 0; seen < asked; seen = answers->count) {
    if (!answers->arrived.wait_for(lock, card_timeout, [&] { return answers->count > seen; })) {
      break;
    }
  }
  GpuSurvey whole;
  for (const GpuSurvey& answer : answers->surveys) {
    append_survey(whole, answer);
  }
  return whole;
}

std::string gpu_model_name(std::string_view product) {
  auto parts = words(lower(product), " \t\n-_/()");
  std::erase_if(parts, [](const auto& part) {
    return part == "nvidia" || part == "geforce" || part == "tesla" || part == "quadro" || part == "amd" ||
           part == "instinct";
  });
  return parts.empty() ? "gpu" : join(parts, "_");
}

std::string pci_directory(const GpuDrivers& drivers, const std::string& address) {
  return fmt::format("{}/sys/bus/pci/devices/{}", drivers.root, address);
}

CpuSet cpus_near(const std::string& device_directory) {
  return parse_cpu_list(read_file(device_directory + "/local_cpulist").value_or(""));
}

}  // namespace allot::worker

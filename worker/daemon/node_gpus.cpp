#include "worker/daemon/node_gpus.h"

#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "worker/hardware/gpu_survey.h"

namespace allot::worker {

NodeGpus::NodeGpus(EventLoop& loop, const StateDirectory& state, Role role, std::function<void()> on_surveyed)
    : path_(state.cards()) {
  const bool is_real = role == Role::compute || role == Role::overflow;
  if (const auto stored = is_real ? read_file(path_) : Result<std::string>{}; stored && !stored->empty()) {
    saved_ = decode<StoredCards>(*stored).value_or(StoredCards{}).cards;
    table_ = CardTable{saved_};
  }
  if (!is_real || (saved_.empty() && !has_gpu_driver({}))) {
    survey_.emplace();
    return;
  }
  monitor_.emplace(loop, [this, on_surveyed = std::move(on_surveyed)](GpuSurvey survey) {
    survey_ = std::move(survey);
    on_surveyed();
  });
}

std::optional<Time> NodeGpus::advance(Time now) {
  if (!monitor_) {
    return std::nullopt;
  }
  return monitor_->advance(now, survey_ && survey_->fault.empty() && table_.cards().empty());
}

bool NodeGpus::update(const GpuChoice& choice, bool any_is_held) {
  const CardTable before = table_;
  table_.update(survey_.value_or(GpuSurvey{}),
                {choice, environment_variable("CUDA_VISIBLE_DEVICES"), environment_variable("ROCR_VISIBLE_DEVICES")},
                any_is_held);
  if (const std::string& fault = table_.status().fault; fault != before.status().fault) {
    log::warning("{}", fault.empty() ? "all GPUs are well again" : fault);
  }
  if (table_.cards() != saved_) {
    if (const auto saved = replace_file(path_, encode(StoredCards{table_.cards()}), 0600, Survive::power_cut)) {
      saved_ = table_.cards();
    } else {
      log::error("{}", saved.error().line());
    }
  }
  return table_.cards() != before.cards() || table_.devices() != before.devices() ||
         table_.has_unknown_cards() != before.has_unknown_cards() ||
         table_.host_has_nvidia() != before.host_has_nvidia();
}

}  // namespace allot::worker

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/core/machine.h"

namespace allot::worker {

// Which of the host's cards are the node's.
struct CardFilter {
  GpuChoice of_site;
  // The lists that the worker itself was started with, as in a job of another scheduler.
  std::optional<std::string> cuda_visible;
  std::optional<std::string> rocr_visible;
};

// The cards that a node offers. Runs hold them by their positions here, so while any does, no card moves or leaves. One
// that is no longer found keeps its place until another takes its PCI address or the site file excludes it.
class CardTable {
 public:
  explicit CardTable(std::vector<Card> known = {}) : cards_(std::move(known)) {}

  void update(const GpuSurvey& survey, const CardFilter& filter, bool any_is_held);

  [[nodiscard]] const std::vector<Card>& cards() const { return cards_; }
  // What a job is denied unless it belongs to a card that it holds. It covers cards that are not offered too.
  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  // The survey could not say what there is, and no missing card accounts for that.
  [[nodiscard]] bool has_unknown_cards() const { return has_unknown_cards_; }
  [[nodiscard]] bool host_has_nvidia() const { return host_has_nvidia_; }
  [[nodiscard]] const CardStatus& status() const { return status_; }

 private:
  void take_readings(const GpuSurvey& survey, const std::vector<Card>& offered);
  void describe_faults(const GpuSurvey& survey);
  void list_devices(const GpuSurvey& survey);

  std::vector<Card> cards_;
  std::vector<Device> devices_;
  // Those in the filter's lists at the first whole survey. Later their numbers may mean other cards.
  std::optional<std::vector<Card>> listed_;
  bool host_has_nvidia_ = false;
  bool has_unknown_cards_ = false;
  CardStatus status_;
};

}  // namespace allot::worker

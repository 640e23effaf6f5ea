#include "worker/core/gpu_binding.h"

#include <algorithm>

#include "common/text/strings.h"

namespace allot::worker {
namespace {

std::vector<const Card*> held_cards(const Machine& machine, std::span<const GpuShare> shares, Vendor vendor) {
  std::vector<const Card*> held;
  for (const GpuShare& share : shares) {
    if (share.card < machine.cards.size() && machine.cards[share.card].vendor == vendor) {
      held.push_back(&machine.cards[share.card]);
    }
  }
  return held;
}

std::string counted_from_zero(const std::vector<const Card*>& cards) {
  return join(cards, ",", [next = 0](const Card* /*card*/) mutable { return std::to_string(next++); });
}

// Integers where they are sure to be right, since launchers such as DeepSpeed's take nothing else. A runtime counts
// only the cards that it can open.
std::string visible_list(const std::vector<const Card*>& cards, bool others_are_denied) {
  const auto any = [&](auto test) { return std::ranges::any_of(cards, test); };
  if (others_are_denied && !any([](const Card* card) { return card->kind == CardKind::mig_instance; })) {
    return counted_from_zero(cards);
  }
  const bool by_name = any([](const Card* card) { return !card->index; });
  return join(cards, ",", [&](const Card* card) {
    return card->index && !(by_name && card->has_uuid()) ? std::to_string(*card->index) : card->name;
  });
}

}  // namespace

Labels gpu_variables(const Machine& machine, std::span<const GpuShare> shares) {
  const bool others_are_denied = !machine.denied_devices.empty();
  const auto nvidia = held_cards(machine, shares, Vendor::nvidia);
  Labels variables{{"CUDA_VISIBLE_DEVICES", visible_list(nvidia, others_are_denied)}};
  if (!nvidia.empty()) {
    variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  }
  if (std::ranges::find(machine.cards, Vendor::amd, &Card::vendor) != machine.cards.end()) {
    const auto amd = held_cards(machine, shares, Vendor::amd);
    variables["ROCR_VISIBLE_DEVICES"] = visible_list(amd, others_are_denied);
    // HIP counts within what ROCr shows it. Programs that were written for CUDA read that one's variable.
    variables["HIP_VISIBLE_DEVICES"] = counted_from_zero(amd);
    if (!machine.has_nvidia) {
      variables["CUDA_VISIBLE_DEVICES"] = counted_from_zero(amd);
    }
  }
  return variables;
}

std::vector<Device> devices_outside(const Machine& machine, std::span<const GpuShare> shares) {
  std::vector<Device> devices = machine.denied_devices;
  for (const Vendor vendor : {Vendor::nvidia, Vendor::amd}) {
    for (const Card* card : held_cards(machine, shares, vendor)) {
      for (const Device& own : card->devices) {
        std::erase(devices, own);
      }
    }
  }
  return devices;
}

}  // namespace allot::worker

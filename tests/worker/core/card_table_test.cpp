#include "worker/core/card_table.h"

#include <gmock/gmock.h>

#include "common/text/lists.h"
#include "worker/core/gpu_binding.h"

namespace allot::worker {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Its minor number is its bus.
Card card_on(std::uint32_t bus, std::string name, Vendor vendor = Vendor::nvidia, CardKind kind = CardKind::whole) {
  return {.description = {.model = vendor == Vendor::nvidia ? "rtx_4090" : "radeon"},
          .vendor = vendor,
          .kind = kind,
          .name = std::move(name),
          .address = fmt::format("0000:{:02x}:00.0", bus),
          .devices = {{vendor == Vendor::nvidia ? 195U : 226U, bus}}};
}

class Cards : public testing::Test {
 protected:
  void find(std::vector<Card> cards, bool any_is_held = false, std::string fault = "") {
    GpuSurvey survey{.fault = std::move(fault)};
    std::array<std::uint32_t, 2> next{};
    for (Card& card : cards) {
      card.index = next.at(std::to_underlying(card.vendor))++;
      survey.cards.push_back({.card = std::move(card)});
    }
    table.update(survey, filter, any_is_held);
  }

  [[nodiscard]] std::vector<std::string> names() const { return transformed(table.cards(), &Card::name); }
  [[nodiscard]] Machine machine(bool denies) const {
    return {.cards = table.cards(),
            .denied_devices = denies ? table.devices() : std::vector<Device>{},
            .has_nvidia = table.host_has_nvidia()};
  }
  [[nodiscard]] Labels shown(const std::vector<std::uint32_t>& positions, bool denies = false) const {
    return gpu_variables(machine(denies),
                         transformed(positions, [](std::uint32_t card) { return GpuShare{card, one_gpu}; }));
  }
  [[nodiscard]] std::string cuda(const std::vector<std::uint32_t>& positions, bool denies = false) const {
    return shown(positions, denies).at("CUDA_VISIBLE_DEVICES");
  }

  Card a = card_on(1, "GPU-aaaa");
  Card b = card_on(2, "GPU-bbbb");
  Card c = card_on(3, "GPU-cccc");
  Card desktop = card_on(9, "kfd-1", Vendor::amd, CardKind::small_integrated);
  CardFilter filter;
  CardTable table;
};

TEST_F(Cards, AJobIsShownIntegersAsItsRuntimeCountsThem) {
  find({a, b, c});
  EXPECT_EQ(shown({1, 2}), (Labels{{"CUDA_VISIBLE_DEVICES", "1,2"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}));
  EXPECT_EQ(cuda({1, 2}, true), "0,1");
  EXPECT_EQ(shown({}), (Labels{{"CUDA_VISIBLE_DEVICES", ""}}));
}

TEST_F(Cards, AJobIsDeniedEveryOtherCardEvenOneThatComesLater) {
  find({a, b});
  const auto denied = devices_outside(machine(true), std::vector<GpuShare>{{1, one_gpu}});
  EXPECT_THAT(denied, testing::IsSupersetOf({a.devices[0], c.devices[0]}));
  EXPECT_THAT(denied, testing::Not(Contains(b.devices[0])));
}

TEST_F(Cards, OneThatIsMissingKeepsItsPlaceAndIsNamed) {
  find({a, b, c});
  table = CardTable{table.cards()};
  find({b, c});
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa", "GPU-bbbb", "GPU-cccc"));
  EXPECT_EQ(table.status().fault, "GPU 0 (GPU-aaaa at 0000:01:00.0) is missing");
  EXPECT_FALSE(table.has_unknown_cards());
  // Its number would mean another card as soon as the first is back.
  EXPECT_EQ(cuda({2}), "GPU-cccc");
  EXPECT_EQ(cuda({2}, true), "0");

  find({a, b, c});
  EXPECT_EQ(table.status().fault, "");
  EXPECT_EQ(cuda({2}), "2");
}

TEST_F(Cards, NoneMovesWhileAnyIsHeld) {
  find({b, c});
  filter.of_site.excluded = {"GPU-bb"};
  find({a, b, c}, true);
  EXPECT_THAT(names(), ElementsAre("GPU-bbbb", "GPU-cccc", "GPU-aaaa"));
  EXPECT_THAT(table.status().readings[0].fault, HasSubstr("no longer offered"));
  EXPECT_EQ(cuda({2}), "0");

  find({a, b, c});
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa", "GPU-cccc"));
  EXPECT_EQ(cuda({1}), "2");
}

TEST_F(Cards, OneThatIsReplacedOrExcludedIsForgotten) {
  find({a, b, c});
  find({card_on(1, "GPU-dddd"), b}, true);
  filter.of_site.excluded = {"03:00.0"};
  find({card_on(1, "GPU-dddd"), b});
  EXPECT_THAT(names(), ElementsAre("GPU-dddd", "GPU-bbbb"));
  EXPECT_EQ(table.status().fault, "");
}

TEST_F(Cards, AFailedDriverLeavesThemKnownIfTheyEverWere) {
  find({}, false, "the driver fails");
  EXPECT_TRUE(table.has_unknown_cards());
  EXPECT_EQ(table.status().fault, "the driver fails");
  find({a});
  find({}, false, "the driver fails");
  EXPECT_FALSE(table.has_unknown_cards());
  EXPECT_THAT(table.status().fault, HasSubstr("the driver fails, which takes away GPU 0"));
}

TEST_F(Cards, ExcludingTheOnlyOneEndsItsFault) {
  find({a});
  filter.of_site.excluded = {"GPU-aaaa"};
  find({}, false, "a card has fallen off the bus");
  EXPECT_FALSE(table.has_unknown_cards());
  EXPECT_EQ(table.status().fault, "");
}

TEST_F(Cards, OneThatFailsKeepsItsDescription) {
  find({a});
  table.update({.cards = {{{.name = a.name, .address = a.address}, {.fault = "fails"}}}}, filter, false);
  EXPECT_EQ(table.cards().at(0).description, a.description);
}

TEST_F(Cards, ThoseThatTheFirstReleaseHandedOutKeepTheirPositions) {
  find({a, desktop, card_on(4, "GPU-1f2e", Vendor::amd)}, true);
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa", "kfd-1", "GPU-1f2e"));
  EXPECT_THAT(table.status().readings.at(1).fault, HasSubstr("no longer offered"));
}

TEST_F(Cards, TheSiteNamesThemAsItsToolsPrintThem) {
  for (const char* name : {"GPU-bbbb", "gpu-BB", "02:00.0", "0000:02:00.0", "00000000:02:00.0"}) {
    filter.of_site.only = {name};
    find({a, b, c});
    EXPECT_THAT(names(), ElementsAre("GPU-bbbb")) << name;
  }
  table = CardTable{};
  filter.of_site.only = {"4090"};
  find({a, desktop});
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa"));
  filter.of_site.only = {"a100"};
  find({a});
  EXPECT_THAT(table.status().fault, HasSubstr("names no card here: a100"));
}

TEST_F(Cards, AWorkerOffersOnlyWhatItWasShown) {
  filter.cuda_visible = "2,GPU-aa";
  find({a, b, c});
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa", "GPU-cccc"));
  EXPECT_EQ(cuda({1}), "2");
  find({b, c}, false, "a card fails");
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa", "GPU-cccc"));
  EXPECT_EQ(table.status().readings.at(1).fault, "");

  table = CardTable{};
  filter.cuda_visible = "";
  find({}, false, "the driver fails");
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_EQ(table.status().fault, "");
}

TEST_F(Cards, GraphicsInTheCpuCountsOnlyIfItIsForComputingOrIsNamed) {
  const Card large = card_on(9, "kfd-2", Vendor::amd, CardKind::integrated);
  find({desktop});
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_THAT(table.devices(), IsEmpty());
  find({large});
  EXPECT_THAT(names(), ElementsAre("kfd-2"));
  find({a, large});
  EXPECT_THAT(names(), ElementsAre("GPU-aaaa"));
  EXPECT_FALSE(shown({0}).contains("ROCR_VISIBLE_DEVICES"));
  filter.of_site.only = {"radeon"};
  find({a, desktop});
  EXPECT_THAT(names(), ElementsAre("kfd-1"));
}

TEST_F(Cards, EachVendorHasItsOwnVariables) {
  const Card radeon = card_on(4, "GPU-1f2e", Vendor::amd);
  find({desktop, radeon});
  EXPECT_EQ(shown({0}),
            (Labels{{"CUDA_VISIBLE_DEVICES", "0"}, {"HIP_VISIBLE_DEVICES", "0"}, {"ROCR_VISIBLE_DEVICES", "1"}}));
  EXPECT_EQ(shown({0}, true).at("ROCR_VISIBLE_DEVICES"), "0");
  EXPECT_THAT(devices_outside(machine(true), std::vector<GpuShare>{{0, one_gpu}}), ElementsAre(desktop.devices[0]));

  find({a, radeon});
  EXPECT_EQ(shown({1}),
            (Labels{{"CUDA_VISIBLE_DEVICES", ""}, {"HIP_VISIBLE_DEVICES", "0"}, {"ROCR_VISIBLE_DEVICES", "0"}}));
  EXPECT_EQ(shown({0}).at("ROCR_VISIBLE_DEVICES"), "");
}

TEST_F(Cards, AMigInstanceIsShownByItsUuidAndKeepsItsParentsDevice) {
  Card first = card_on(1, "MIG-1111", Vendor::nvidia, CardKind::mig_instance);
  Card second = card_on(1, "MIG-2222", Vendor::nvidia, CardKind::mig_instance);
  first.devices.push_back({235, 12});
  second.devices.push_back({235, 21});
  table.update({.cards = {{first}, {second}}}, filter, false);
  EXPECT_EQ(cuda({1}, true), "MIG-2222");
  const auto denied = devices_outside(machine(true), std::vector<GpuShare>{{1, one_gpu}});
  EXPECT_THAT(denied, Contains(Device{235, 12}));
  EXPECT_THAT(denied, testing::Not(Contains(testing::AnyOfArray(second.devices))));
}

}  // namespace
}  // namespace allot::worker

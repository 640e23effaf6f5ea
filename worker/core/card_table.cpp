#include "worker/core/card_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

constexpr std::string_view missing = "is missing";
// The driver's limit. Denying them all covers a card that comes back while a job runs.
constexpr std::uint32_t nvidia_minors = 32;

const SurveyedCard* find_in(const GpuSurvey& survey, const Card& card) {
  const auto found = std::ranges::find(survey.cards, card.name, [](const auto& one) { return one.card.name; });
  return found == survey.cards.end() ? nullptr : &*found;
}

bool has_card(const std::vector<Card>& cards, const Card& card) {
  return std::ranges::find(cards, card.name, &Card::name) != cards.end();
}

// A UUID or its start, a PCI address as lspci or nvidia-smi prints it, or a model.
bool names_card(const std::string& word, const Card& card) {
  const std::string name = lower(word);
  const bool is_uuid = (name.starts_with("gpu-") || name.starts_with("mig-")) && name.size() > 4;
  const bool is_address = name.contains(':') && ("0000" + card.address).ends_with(name);
  return is_address || (is_uuid && lower(card.name).starts_with(name)) ||
         (!name.empty() && names_model(name, card.description.model));
}

bool is_named(const std::vector<std::string>& names, const Card& card) {
  return std::ranges::any_of(names, [&](const std::string& name) { return names_card(name, card); });
}

// As the variables count. MIG instances have no numbers, so their card's stands for them all.
std::size_t number_of(const Card& card, const GpuSurvey& survey) {
  std::set<std::string> before;
  for (const auto& [other, reading] : survey.cards) {
    if (other.vendor == card.vendor && other.address < card.address) {
      before.insert(other.address);
    }
  }
  return card.index.value_or(before.size());
}

const std::optional<std::string>& list_for(const Card& card, const CardFilter& filter) {
  return card.vendor == Vendor::nvidia ? filter.cuda_visible : filter.rocr_visible;
}

std::vector<Card> listed_cards(const GpuSurvey& survey, const CardFilter& filter) {
  std::vector<Card> cards = transformed(survey.cards, &SurveyedCard::card);
  std::erase_if(cards, [&](const Card& card) {
    return std::ranges::none_of(words(list_for(card, filter).value_or(""), ", "), [&](const std::string& word) {
      return word.contains('-') ? names_card(word, card) : word == std::to_string(number_of(card, survey));
    });
  });
  return cards;
}

// Those of `cards` that the node offers. Graphics in the cpu counts only if it is named, or is all that there is.
std::vector<Card> chosen_among(std::vector<Card> cards, const CardFilter& filter, bool may_be_more) {
  const auto is_integrated = [](const Card& card) {
    return card.kind == CardKind::integrated || card.kind == CardKind::small_integrated;
  };
  const bool has_others = may_be_more || !std::ranges::all_of(cards, is_integrated);
  const GpuChoice& site = filter.of_site;
  std::erase_if(cards, [&](const Card& card) {
    const bool by_default = !is_integrated(card) || (card.kind == CardKind::integrated && !has_others);
    const bool is_wanted = site.only.empty() ? by_default : is_named(site.only, card);
    return !is_wanted || is_named(site.excluded, card);
  });
  return cards;
}

// Those that are found, and those that were and have not been replaced.
std::vector<Card> cards_of_host(const GpuSurvey& survey, const std::vector<Card>& known) {
  std::vector<Card> cards = transformed(survey.cards, [&](const SurveyedCard& one) {
    Card card = one.card;
    // One that fails may not say what it is.
    if (const auto old = std::ranges::find(known, card.name, &Card::name);
        old != known.end() && !one.reading.fault.empty()) {
      card.description = old->description;
    }
    return card;
  });
  for (const Card& card : known) {
    const auto replaces = [&](const SurveyedCard& other) { return other.card.address == card.address; };
    if (find_in(survey, card) == nullptr && std::ranges::none_of(survey.cards, replaces)) {
      cards.push_back(card);
    }
  }
  std::ranges::stable_sort(cards, {}, [](const Card& card) { return std::pair{card.vendor, card.address}; });
  return cards;
}

// The runtime's numbers shift when a card before this one goes or comes back.
bool index_is_unsure(const Card& card, const std::vector<Card>& of_host, const GpuSurvey& survey) {
  const auto is_missing = [&](const Card& other) { return find_in(survey, other) == nullptr; };
  const auto is_missing_before = [&](const Card& other) {
    return other.vendor == card.vendor && other.address < card.address && is_missing(other);
  };
  const bool one_is_unknown = !survey.fault.empty() && std::ranges::none_of(of_host, is_missing);
  return card.has_uuid() && !is_missing(card) && (one_is_unknown || std::ranges::any_of(of_host, is_missing_before));
}

// A card that cannot be identified may be the very one that the site has excluded, or none of those that it has named.
bool wants_unknown_cards(const CardFilter& filter, const std::vector<Card>& offered) {
  if (!filter.of_site.excluded.empty() || filter.cuda_visible == "") {
    return false;
  }
  return offered.empty() || (filter.of_site.only.empty() && !filter.cuda_visible);
}

}  // namespace

void CardTable::update(const GpuSurvey& survey, const CardFilter& filter, bool any_is_held) {
  if (!listed_ && survey.fault.empty()) {
    listed_ = listed_cards(survey, filter);
  }
  const auto is_hidden = [&](const Card& card) {
    return list_for(card, filter) && !has_card(listed_ ? *listed_ : cards_, card);
  };
  const std::vector<Card> of_host = cards_of_host(survey, cards_);
  std::vector<Card> offered = chosen_among(of_host, filter, !survey.fault.empty());
  std::erase_if(offered, is_hidden);
  if (!any_is_held) {
    cards_.clear();
  } else if (cards_.empty()) {  // they were handed out by release 0.1.0, which offered all in the survey's order
    std::vector<Card> all = transformed(survey.cards, &SurveyedCard::card);
    std::erase_if(all, is_hidden);
    cards_ = std::move(all);
  }
  for (const Card& card : offered) {
    const auto place = std::ranges::find(cards_, card.name, &Card::name);
    Card& entry = place != cards_.end() ? *place : cards_.emplace_back();
    entry = card;
    if (index_is_unsure(card, of_host, survey)) {
      entry.index.reset();
    }
  }
  host_has_nvidia_ = std::ranges::find(of_host, Vendor::nvidia, &Card::vendor) != of_host.end();
  take_readings(survey, offered);
  const auto is_missing = [&](const Card& card) { return find_in(survey, card) == nullptr; };
  has_unknown_cards_ =
      !survey.fault.empty() && std::ranges::none_of(cards_, is_missing) && wants_unknown_cards(filter, cards_);
  describe_faults(survey);
  if (cards_.empty() && status_.fault.empty() && !filter.of_site.only.empty()) {
    status_.fault = fmt::format("only_gpus in the site file names no card here: {}", join(filter.of_site.only, ", "));
  }
  list_devices(survey);
}

void CardTable::take_readings(const GpuSurvey& survey, const std::vector<Card>& offered) {
  status_.readings = transformed(cards_, [&](const Card& card) {
    const SurveyedCard* found = find_in(survey, card);
    CardReading reading = found != nullptr ? found->reading : CardReading{.fault = std::string{missing}};
    if (found != nullptr && !has_card(offered, card)) {
      reading.fault = "is no longer offered";
    }
    return reading;
  });
}

void CardTable::describe_faults(const GpuSurvey& survey) {
  std::map<std::string, std::vector<std::string>> names_by_fault;
  for (std::size_t position = 0; position < cards_.size(); ++position) {
    if (const std::string& fault = status_.readings[position].fault; !fault.empty()) {
      constexpr std::size_t enough_of_a_uuid = 12;
      const Card& card = cards_[position];
      names_by_fault[fault].push_back(
          fmt::format("{} ({} at {})", position, card.name.substr(0, enough_of_a_uuid), card.address));
    }
  }
  std::vector<std::string> sentences;
  if (has_unknown_cards_) {
    sentences.push_back(survey.fault);
  }
  for (const auto& [fault, names] : names_by_fault) {
    sentences.push_back(fault == missing && !survey.fault.empty()
                            ? fmt::format("{}, which takes away GPU {}", survey.fault, join(names, ", "))
                            : fmt::format("{}GPU {} {}", names.size() > 1 ? "each of " : "", join(names, ", "), fault));
  }
  status_.fault = join(sentences, "; ");
}

void CardTable::list_devices(const GpuSurvey& survey) {
  devices_.clear();
  const auto offers = [&](Vendor vendor) { return std::ranges::find(cards_, vendor, &Card::vendor) != cards_.end(); };
  std::vector<Card> all = transformed(survey.cards, &SurveyedCard::card);
  extend(all, cards_);
  // A job would be denied its own card if we did not know which file that is.
  if (std::ranges::any_of(cards_, [](const Card& card) { return card.devices.empty(); })) {
    return;
  }
  for (std::uint32_t minor = 0; offers(Vendor::nvidia) && minor < nvidia_minors; ++minor) {
    devices_.push_back({nvidia_major, minor});
  }
  for (const Card& card : all) {
    for (const Device& device : offers(card.vendor) ? card.devices : std::vector<Device>{}) {
      if (std::ranges::find(devices_, device) == devices_.end()) {
        devices_.push_back(device);
      }
    }
  }
}

}  // namespace allot::worker

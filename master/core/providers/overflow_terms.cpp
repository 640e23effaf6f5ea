#include "master/core/providers/overflow_terms.h"

#include <algorithm>

#include "common/text/units.h"

namespace allot {
namespace {

// Allowed for a worker to start, and again for its last job to be stopped and reported.
Duration margin_of(Duration lifetime) {
  using namespace std::chrono;
  return std::clamp<Duration>(floor<seconds>(lifetime / 20), seconds{1}, minutes{1});
}

}  // namespace

std::vector<std::string> worker_names(const SiteOverflow& entry) {
  std::vector<std::string> names;
  for (std::int64_t number = 1; number <= entry.max_workers; ++number) {
    names.push_back(fmt::format("{}-{}", entry.name, number));
  }
  return names;
}

const SiteOverflow* find_overflow(const Site& site, const std::string& name) {
  const auto entry = std::ranges::find(site.overflow, name, &SiteOverflow::name);
  return entry == site.overflow.end() ? nullptr : &*entry;
}

void apply_terms(const SiteOverflow& entry, ProvidedNode worker, NodeOffer& offer) {
  if (entry.lifetime) {
    worker.longest_job = *entry.lifetime - 2 * margin_of(*entry.lifetime);
  }
  worker.kind = "overflow workers";
  if (worker.wait_reason.empty()) {
    worker.wait_reason = "waiting for an overflow worker";
  }
  offer.provided = std::move(worker);
  std::vector<std::string>& features = offer.hardware.features;
  features.push_back(entry.name);
  features.insert(features.end(), entry.features.begin(), entry.features.end());
}

void apply_terms(const Site& site, const std::string& entry_name, std::optional<Time> ends, NodeOffer& offer) {
  const SiteOverflow* entry = find_overflow(site, entry_name);
  if (entry == nullptr || std::ranges::count(worker_names(*entry), offer.name) == 0) {
    offer.drained = "the site file no longer has this overflow worker";
    return;
  }
  ProvidedNode worker{.presence = Presence::joined, .status = "an overflow worker"};
  if (ends) {
    worker.leaves_at = *ends - margin_of(entry->lifetime.value_or(Duration::max()));
    worker.status += ", until " + format_time(*worker.leaves_at);
  }
  apply_terms(*entry, std::move(worker), offer);
}

}  // namespace allot

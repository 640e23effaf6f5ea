#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "common/site/site.h"
#include "common/site/toml/document.h"

// The larger sections of the site file, and its words for each enum, in the enum's order.
namespace allot::settings {

inline constexpr std::array<std::string_view, 4> phase_words{"closed-beta", "open-beta", "gradual", "production"};
inline constexpr std::array<std::string_view, 2> zero_shares_words{"wait", "idle"};
inline constexpr std::array<std::string_view, 2> charge_words{"dominant", "sum"};
inline constexpr std::array<std::string_view, 3> node_login_words{"never", "with-job", "always"};

inline constexpr std::array<std::string_view, 3> yields_by_words{"never", "requeue", "suspend"};

Result<std::vector<SiteNode>> nodes(const Setting& entries);
Result<Hardware> hardware(const Setting& table);
Result<std::vector<SiteOverflow>> overflow(const Setting& entries);
Result<SitePower> power(const Setting& table);
Result<std::vector<SiteNotify>> notify(const Setting& entries);
// The usual ones, changed and added to.
Result<std::vector<SiteTier>> tiers(const Setting& entries);
Result<SiteFailover> failover(const Setting& table);
Result<SiteLimit> limit(const Setting& table);
Result<FairShare> fairshare(const Setting& table);

}  // namespace allot::settings

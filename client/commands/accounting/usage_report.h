#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "common/protocol/accounting.h"

// Usage as a table, as JSON and as CSV.
namespace allot {

// What usage can be grouped by.
struct Dimension {
  api::UsageBy by;
  std::string_view name;
  std::string UsageKey::* member;
};

inline constexpr std::array all_dimensions{
    Dimension{api::UsageBy::user, "user", &UsageKey::user},
    Dimension{api::UsageBy::account, "account", &UsageKey::account},
    Dimension{api::UsageBy::queue, "queue", &UsageKey::queue},
    Dimension{api::UsageBy::node, "node", &UsageKey::node},
};

void print_usage_table(std::span<const Dimension> dimensions, std::span<const api::UsageRow> rows);
void print_usage_json(std::span<const Dimension> dimensions, std::span<const api::UsageRow> rows);
void print_usage_csv(std::span<const Dimension> dimensions, std::span<const api::UsageRow> rows);

}  // namespace allot

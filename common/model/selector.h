#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/resources.h"

namespace allot {

// What a selector sees of a node.
struct Traits {
  std::vector<std::string> features;
  Labels attributes;  // sizes carry their unit: memory = "64322M"
};

enum class Comparison { equal, not_equal, less, less_or_equal, greater, greater_or_equal };

// One side of a comparison, read once so that it can be compared often.
struct Comparand {
  explicit Comparand(std::string_view spelt);

  // As a node's value, against a selector's.
  [[nodiscard]] bool satisfies(Comparison comparison, const Comparand& asked) const;

  std::string text;  // in lower case
  std::optional<double> number;
  std::optional<std::int64_t> bytes;
};

// `x5672 & ib01`, `model==EPYC_7742`, `!(gpu_memory>=24G | rtx_8000)`; `&&`, `||` and `=` are also taken.
// Letter case never matters. Values compare as sizes or numbers where both sides are, else as versions or text;
// `==` and `!=` take * and ?. A value may be in double quotes. Only `!=` holds for an attribute that a node lacks.
struct Selector {
  enum class Kind { anything, feature, comparison, negation, all_of, any_of };

  Kind kind = Kind::anything;
  std::string name;  // of the feature or attribute
  Comparison comparison = Comparison::equal;
  std::string value;
  std::vector<Selector> operands;

  // Blank text matches every node.
  static Result<Selector> parse(std::string_view text);

  [[nodiscard]] bool matches(const Traits& node) const;
  // The conditions that must all hold, for saying which one rules a node out.
  [[nodiscard]] std::vector<Selector> conjuncts() const;
  // Sorted and distinct.
  [[nodiscard]] std::vector<std::string> feature_names() const;
  [[nodiscard]] std::vector<std::string> attribute_names() const;
  // Parses back to an equal selector.
  [[nodiscard]] std::string text() const;

  bool operator==(const Selector&) const = default;
};

// The text of a selector that needs both; either may be empty.
std::string both_selectors(std::string_view a, std::string_view b);

}  // namespace allot

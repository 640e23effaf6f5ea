#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace allot {

// Amounts that come and go over a span of seconds, stacked in layers. It keeps each layer's mean in a fixed number of
// columns, so its size does not depend on how much is added.
class StackedChart {
 public:
  StackedChart(std::int64_t begin, std::int64_t end, std::size_t layers);

  void add(std::size_t layer, std::int64_t from, std::int64_t to, double amount);
  [[nodiscard]] std::vector<double> means(std::size_t layer) const;

  // Layer N has the class "layerN". The scale reaches at least `least_top`.
  [[nodiscard]] std::string svg(std::string_view description, double least_top) const;

  static constexpr std::size_t columns = 180;

 private:
  void step(std::size_t layer, std::int64_t at, double change);

  std::int64_t begin_;
  double span_;
  std::vector<std::vector<double>> changes_;  // of each layer's mean, from the column before
};

}  // namespace allot

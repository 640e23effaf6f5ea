#include "master/simulate/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include <fmt/core.h>

namespace allot {
namespace {

// In the picture's own units.
constexpr double plot_left = 56;
constexpr double plot_width = 900;
constexpr double plot_bottom = 220;
constexpr double plot_height = 208;

// 1, 2 or 5 times a power of ten, such that about `count` steps reach `top`.
double round_step(double top, int count) {
  const double rough = top / count;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  constexpr std::array multiples{1, 2, 5, 10};
  return std::max(1.0, power * *std::ranges::lower_bound(multiples, std::min(rough / power, 10.0)));
}

std::string amount_axis(double top) {
  std::string markup;
  const double step = round_step(top, 5);
  for (int tick = 0; tick * step <= top; ++tick) {
    markup += fmt::format(
        R"(<path class="rule" d="M{0},{1:.1f}h{2}"/><text class="amount" x="{3}" y="{4:.1f}">{5:.0f}</text>)",
        plot_left, plot_bottom - tick * step / top * plot_height, plot_width, plot_left - 8,
        plot_bottom - tick * step / top * plot_height + 4, tick * step);
  }
  return markup;
}

std::string time_axis(double span) {
  constexpr auto units =
      std::to_array<std::pair<double, const char*>>({{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}});
  const auto [unit, name] =
      *std::find_if(units.begin(), units.end() - 1, [&](const auto& one) { return span >= 4 * one.first; });
  const double step = round_step(span / unit, 10);
  std::string markup;
  for (int tick = 0; tick * step * unit <= span; ++tick) {
    markup += fmt::format(R"(<text class="time" x="{:.1f}" y="{}">{:.0f} {}</text>)",
                          plot_left + tick * step * unit / span * plot_width, plot_bottom + 20, tick * step, name);
  }
  return markup;
}

std::string area(std::size_t layer, const std::vector<double>& heights, double top) {
  std::string path = fmt::format("M{},{}", plot_left, plot_bottom);
  for (const double height : heights) {
    path += fmt::format("V{:.1f}h{}", plot_bottom - height / top * plot_height, plot_width / StackedChart::columns);
  }
  return fmt::format(R"(<path class="layer{}" d="{}V{}z"/>)", layer, path, plot_bottom);
}

}  // namespace

StackedChart::StackedChart(std::int64_t begin, std::int64_t end, std::size_t layers)
    : begin_(begin),
      span_(static_cast<double>(std::max<std::int64_t>(end - begin, 1))),
      changes_(layers, std::vector<double>(columns + 2)) {}

void StackedChart::add(std::size_t layer, std::int64_t from, std::int64_t to, double amount) {
  step(layer, from, amount);
  step(layer, to, -amount);
}

// The column that it falls in gets the part that is left of it, and the next gets the rest.
void StackedChart::step(std::size_t layer, std::int64_t at, double change) {
  const double place = std::clamp(static_cast<double>(at - begin_) / span_, 0.0, 1.0) * columns;
  const auto column = static_cast<std::size_t>(place);
  const double passed = place - static_cast<double>(column);
  changes_[layer][column] += change * (1 - passed);
  changes_[layer][column + 1] += change * passed;
}

std::vector<double> StackedChart::means(std::size_t layer) const {
  std::vector<double> sums(columns);
  std::partial_sum(changes_[layer].begin(), changes_[layer].begin() + columns, sums.begin());
  return sums;
}

std::string StackedChart::svg(std::string_view description, double least_top) const {
  std::vector<std::vector<double>> stacks{std::vector<double>(columns)};
  for (std::size_t layer = 0; layer < changes_.size(); ++layer) {
    std::vector<double> stack = means(layer);
    std::ranges::transform(stack, stacks.back(), stack.begin(), std::plus{});
    stacks.push_back(std::move(stack));
  }
  const double top = std::max({least_top, std::ranges::max(stacks.back()), 1.0});
  std::string markup = fmt::format(R"(<svg viewBox="0 0 980 248" role="img" aria-label="{}">)", description);
  markup += amount_axis(top) + time_axis(span_);
  for (std::size_t layer = changes_.size(); layer-- > 0;) {  // each hides the foot of the one above it
    markup += area(layer, stacks[layer + 1], top);
  }
  return markup + "</svg>\n";
}

}  // namespace allot

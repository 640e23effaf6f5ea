#pragma once

#include <algorithm>
#include <expected>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/text/strings.h"

// In place of std::ranges::to and append_range, which g++ 12 lacks.
namespace allot {

template <class Range, class Function>
using Transformed = std::remove_cvref_t<std::invoke_result_t<Function&, std::ranges::range_reference_t<Range>>>;

// What `function` gives for each item, in order. Name `Item` to have that converted.
template <class Item = void, class Range, class Function>
auto transformed(Range&& items, Function function) {
  std::vector<std::conditional_t<std::is_void_v<Item>, Transformed<Range, Function>, Item>> all;
  all.reserve(std::ranges::size(items));
  for (auto&& item : items) {
    all.emplace_back(std::invoke(function, item));
  }
  return all;
}

// The same for a function that gives a Result. It stops at the first error.
template <class Range, class Function, class One = Transformed<Range, Function>>
std::expected<std::vector<typename One::value_type>, typename One::error_type> try_transformed(Range&& items,
                                                                                               Function function) {
  std::vector<typename One::value_type> all;
  for (auto&& item : items) {
    One one = function(item);
    if (!one) {
      return std::unexpected(std::move(one).error());
    }
    all.push_back(*std::move(one));
  }
  return all;
}

// Of what `function` gives for each item. Name `Sum` to add up in a wider type.
template <class Sum = void, class Range, class Function>
auto summed(Range&& items, Function function) {
  std::conditional_t<std::is_void_v<Sum>, Transformed<Range, Function>, Sum> sum{};
  for (auto&& item : items) {
    sum += std::invoke(function, item);
  }
  return sum;
}

template <class Range, class Function>
std::string join(Range&& items, std::string_view separator, Function text_of) {
  return join(transformed<std::string>(items, text_of), separator);
}

template <class Item>
void extend(std::vector<Item>& list, std::type_identity_t<std::vector<Item>> more) {
  std::ranges::move(more, std::back_inserter(list));
}

// An empty filter lets everything through.
inline bool allows(const std::vector<std::string>& filter, std::string_view value) {
  return filter.empty() || std::ranges::find(filter, value) != filter.end();
}

}  // namespace allot

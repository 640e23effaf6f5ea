#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/time.h"
#include "common/options/option.h"

namespace allot::slurm {

// What squeue and sinfo have in common: a header, a date above it, and printing again and again.
struct Report {
  using Settings = std::vector<std::pair<std::string_view, std::string>>;

  bool header = true;
  bool long_form = false;
  bool json = false;
  int verbosity = 0;
  std::optional<Duration> interval;

  [[nodiscard]] Options options();
  // With --verbose. Variables give defaults unseen, so this is how to learn why a listing lacks something.
  void tell_settings(Settings settings) const;
  // Calls `print` once, or with an interval until that fails.
  Result<int> run(const std::function<Result<>()>& print) const;
};

// The other listings have these, with json_option() or else without_json().
Options listing_options();
Option without_json();

}  // namespace allot::slurm

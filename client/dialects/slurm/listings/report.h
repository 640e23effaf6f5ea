#pragma once

#include <functional>
#include <optional>

#include "common/model/time.h"
#include "common/options/option.h"

namespace allot::slurm {

// What squeue and sinfo have in common: a header, a date above it, and printing again and again.
struct Report {
  bool header = true;
  bool long_form = false;
  std::optional<Duration> interval;

  [[nodiscard]] Options options();
  // Calls `print` once, or with an interval until that fails.
  Result<int> run(const std::function<Result<>()>& print) const;
};

// Every listing of Slurm's has these.
Options listing_options();

}  // namespace allot::slurm

#pragma once

#include <functional>
#include <string>

#include "common/protocol/diagnostics.h"
#include "common/system/children.h"

namespace allot::worker {

// Answers `allot doctor`. A child does the looking, as the user who asks: a mount or an account database that hangs
// is among the things that it is meant to find.
class DoctorProbe {
 public:
  DoctorProbe(EventLoop& loop, std::string records_directory, std::function<void(diagnostics::Probed)> on_done)
      : children_(loop), records_directory_(std::move(records_directory)), on_done_(std::move(on_done)) {}

  void start(const diagnostics::Probe& probe, const std::string& scratch_directory);

 private:
  Result<> start_child(const diagnostics::Probe& probe, const std::string& scratch_directory);
  void answer(std::uint64_t id, Time asked, const Result<diagnostics::NodeAnswers>& answers);

  Children children_;
  std::string records_directory_;
  std::function<void(diagnostics::Probed)> on_done_;
};

}  // namespace allot::worker

#pragma once

#include <functional>
#include <string>

#include "common/protocol/checkup.h"
#include "common/system/children.h"

namespace allot::worker {

// Answers `allot doctor`. A child does the looking, as the user who asks: a mount or an account database that hangs
// is among the things that it is meant to find.
class DoctorProbe {
 public:
  DoctorProbe(EventLoop& loop, std::string records_directory, std::function<void(checkup::Probed)> on_done)
      : children_(loop), records_directory_(std::move(records_directory)), on_done_(std::move(on_done)) {}

  void start(const checkup::Probe& probe, const std::string& scratch_directory);

 private:
  Result<> start_child(const checkup::Probe& probe, const std::string& scratch_directory);
  void answer(std::uint64_t id, Time asked, const Result<checkup::NodeAnswers>& answers);

  Children children_;
  std::string records_directory_;
  std::function<void(checkup::Probed)> on_done_;
};

}  // namespace allot::worker

#pragma once

#include "client/library/job_summary.h"
#include "client/library/shape.h"
#include "common/protocol/accounting.h"

// The objects that the commands' --json prints and the gateway serves. Times are Unix seconds.
namespace allot {

struct Why {
  JobRef job;
  Explanation explanation;
};

const Shape<JobSummary>& job_shape();
const Shape<Why>& why_shape();
const Shape<NodeView>& node_shape();
const Shape<ShareView>& share_shape();
const Shape<api::EventView>& event_shape();
const Shape<Window>& booking_shape();

// "slot1@NODE"
std::string slot_name(const std::string& node);

// With that of its cards.
std::string reason_of(const NodeView& node);

}  // namespace allot

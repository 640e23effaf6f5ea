#pragma once

#include "client/library/file_orders.h"
#include "stream/services.h"

// The two ends of `allot fetch`. The limits on a transfer do not apply, since its user asks for it and watches.
namespace allot::stream {

Result<> give_kept(const api::FetchKept& service, const Serving& serving, Caller& caller);
Result<> take_kept(const FetchOrder& order);

}  // namespace allot::stream

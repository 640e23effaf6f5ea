#pragma once

#include "common/protocol/api.h"

// What a client must know of a request that got no answer.
namespace allot {

enum class Repeating {
  harmless,    // it changes nothing that outlasts its connection
  idempotent,  // twice is the same as once
  forbidden,
};

Repeating repeating_of(const api::Request& request);

// For how long the request asks the master to hold its reply back: zero for most, and Duration::max() for no limit.
Duration asked_wait(const api::Request& request);
// The same request, to be answered at once.
api::Request without_waiting(api::Request request);
// Whether that answer is one that the waiting request would have got as well.
bool ends_wait(const api::Response& response);

bool adds_jobs(const api::Request& request);
// `why`, with what has become of the request. It is `in_doubt` if the master may have read it.
Error unanswered(const api::Request& request, Error why, bool in_doubt);

}  // namespace allot

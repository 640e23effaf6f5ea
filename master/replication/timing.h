#pragma once

#include <chrono>

#include "common/model/time.h"

namespace allot::replication {

inline constexpr Duration beat_interval = std::chrono::milliseconds{250};
// How long either host waits for the other before it acts without it.
inline constexpr Duration patience = std::chrono::seconds{2};
// A host that has not run for so long may have missed the other's acting without it.
inline constexpr Duration least_pause = patience - (2 * beat_interval);
// Longer than a pause that a master would not notice.
inline constexpr Duration silence_before_promotion = std::chrono::seconds{3};
// After a partition, TCP may wait a minute before it tries again, so a link that has been silent this long is made
// anew.
inline constexpr Duration longest_peer_silence = std::chrono::seconds{5};

}  // namespace allot::replication

#pragma once

#include <cstdint>
#include <utility>

namespace allot::link {

enum class Arrival {
  in_order,
  stale,  // a repeat, or of another session: drop it
  gap,    // something was lost: the session is over
};

// One end of a session: numbers what it sends, and checks what it gets.
class Channel {
 public:
  explicit Channel(std::uint64_t session) : session_(session) {}

  [[nodiscard]] std::uint64_t session() const { return session_; }

  // `Envelope` is Up or Down.
  template <class Envelope, class Body>
  Envelope wrap(Body&& body) {
    return Envelope{.session = session_, .sequence = ++sent_, .body = std::forward<Body>(body)};
  }

  template <class Envelope>
  Arrival accept(const Envelope& envelope) {
    if (envelope.session != session_ || envelope.sequence <= received_) {
      return Arrival::stale;
    }
    if (envelope.sequence != received_ + 1) {
      return Arrival::gap;
    }
    ++received_;
    return Arrival::in_order;
  }

 private:
  std::uint64_t session_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace allot::link

#pragma once

#include <chrono>
#include <functional>
#include <string_view>

#include "common/model/error.h"
#include "common/model/time.h"

namespace allot {

// How a client waits for a master that is away or does not answer.
struct Patience {
  // A program whose user is to hear of every wait sets this before it makes a client.
  static inline void (*usual_tell)(std::string_view line) = nullptr;

  Duration limit = std::chrono::seconds{30};
  // A request may rightly take long, so after this much silence the client asks whether the master is there.
  Duration probe_after = std::chrono::seconds{2};
  Duration tell_after = std::chrono::milliseconds{3500};
  std::function<void(std::string_view line)> tell = usual_tell;
  // While it is true, no more jobs are submitted, and a wait ends where it would have been told of.
  std::function<bool()> is_interrupted;

  [[nodiscard]] bool interrupted() const { return is_interrupted && is_interrupted(); }
};

// The time for which one request has waited without a sign of life.
class Absence {
 public:
  Absence(const Patience& patience, Duration limit) : patience_(patience), limit_(limit) {}

  // The caller counts the time, so that none passes while this process is suspended.
  void extend(Duration span) { length_ += span; }
  void end();
  // Whether to wait on. It tells the user why, once.
  bool may_go_on(const Error& why);

  [[nodiscard]] Duration length() const { return length_; }

 private:
  const Patience& patience_;
  Duration limit_;
  Duration length_{};
  bool told_ = false;
};

}  // namespace allot

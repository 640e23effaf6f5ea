#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/time.h"

namespace allot::fuzz {

// A fuzzer's input, read as a series of messages. Few raw bytes would get past the decoder, so each message is a sample
// with some of its bytes overwritten: a number, a tag, a pointer or text.
class Reel {
 public:
  explicit Reel(std::string_view input) : left_(input) {}

  struct Scene {
    std::size_t sample = 0;
    std::string frame;
    Duration after{};
    std::uint8_t actor = 0;  // below 8
  };

  [[nodiscard]] bool is_over() const { return left_.empty(); }

  Scene next(const std::vector<std::string>& frames) {
    using namespace std::chrono_literals;
    // No longer, since each hour of a run is a row of the accounts.
    constexpr std::array<Duration, 8> pauses{0s, 0s, 0s, 1s, 10s, 2min, 2h, 26h};
    Scene scene{.sample = byte() % frames.size()};
    const unsigned flags = byte();
    scene.frame = frames[scene.sample];
    scene.after = pauses.at(flags >> 5U);
    scene.actor = (flags >> 2U) & 7U;
    for (unsigned changes = flags & 3U; changes > 0; --changes) {
      const std::size_t word = byte() % (scene.frame.size() / 8);
      const unsigned shape = byte();
      const std::size_t width = 1U << (shape & 3U);
      for (std::size_t at = 0, first = (word * 8) + ((shape >> 2U) * width % 8); at < width; ++at) {
        scene.frame[first + at] = static_cast<char>(byte());
      }
    }
    return scene;
  }

  // An input for each frame: as it is, and then with a change.
  static std::vector<std::string> samples(std::size_t frames) {
    std::vector<std::string> inputs;
    for (char index = 0; inputs.size() < frames; ++index) {
      inputs.push_back({index, 0, index, 1, 4, 3, 1, 0, 0, 0, 0, 0, 0, 0});
    }
    return inputs;
  }

 private:
  std::uint8_t byte() {
    const char next = left_.empty() ? '\0' : left_.front();
    left_.remove_prefix(left_.empty() ? 0 : 1);
    return static_cast<std::uint8_t>(next);
  }

  std::string_view left_;
};

}  // namespace allot::fuzz

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "stream/files/progress.h"

struct XXH3_state_s;

// The bytes of one file, which are never in memory at once.
namespace allot::stream {

using TakeBytes = std::function<Result<>(std::string_view bytes)>;

// Names content. A user's files never meet another's, so it need not withstand an attack.
class Hasher {
 public:
  Hasher();
  void add(std::string_view bytes);
  [[nodiscard]] std::string hash() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

std::string hash_of(std::string_view text);
// Whether it has the form of a hash or of a bundle's name, and so is safe in a path.
bool is_hash(std::string_view text);

// These two fail if the file ends too soon. `name` is for errors.
Result<> read_pieces(int file, std::string_view name, std::uint64_t offset, std::uint64_t end, const TakeBytes& take);
// Into an empty file. They share their blocks where the file system can do that.
Result<> copy_content(int from, int to, std::string_view name, std::uint64_t size, Progress& progress);
// A copy that costs nothing. Returns whether the file system could make it.
bool share_blocks(int from, int to);

// A FIFO that does not block is given up when its reader stalls.
Result<> write_piece(int file, std::string_view name, std::string_view bytes);

// Fails unless so much fits in the file system of `directory` and leaves some for others, such as the master's store.
Result<> check_room(const std::string& directory, std::uint64_t bytes);

}  // namespace allot::stream

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <stdexcept>

// clang-format off: this one comes first
#include "common/protocol/kj_for_clang.h"
// clang-format on

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include "common/protocol/codec_support.h"

namespace allot::codec {

void refuse_unknown(const char* what) {
  throw std::invalid_argument(fmt::format("its {} is of a kind that this version does not know", what));
}

void Budget::spend(std::size_t bytes) {
  if (bytes > left_) {
    throw std::invalid_argument("it has more items than its size can account for");
  }
  left_ -= bytes;
}

std::string build_message(const std::function<void(capnp::AnyPointer::Builder)>& fill) {
  // Pointers between segments are slow to write and to read, so the first holds all but the largest messages. The
  // builder leaves it zeroed. It is mapped, since `new` and calloc() would write to every page.
  constexpr std::size_t first_bytes = 128U << 10U;
  using Unmap = decltype([](void* pages) { ::munmap(pages, first_bytes); });
  thread_local const std::unique_ptr<void, Unmap> first_segment{
      ::mmap(nullptr, first_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  invariant(first_segment.get() != MAP_FAILED, "there is memory for a message");
  capnp::MallocMessageBuilder message{
      kj::arrayPtr(static_cast<capnp::word*>(first_segment.get()), first_bytes / sizeof(capnp::word))};
  fill(message.getRoot<capnp::AnyPointer>());
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream{kj::arrayPtr(reinterpret_cast<kj::byte*>(bytes.data()), bytes.size())};
  capnp::writeMessage(stream, message);
  return bytes;
}

Result<> read_message(std::string_view bytes, const std::function<void(capnp::AnyPointer::Reader, Budget&)>& take) {
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) {
    return fail("malformed message: {} bytes are not whole words", bytes.size());
  }
  auto aligned = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  std::memcpy(aligned.asBytes().begin(), bytes.data(), bytes.size());
  // Each field is read once, so an honest message needs no more than its own size.
  const capnp::ReaderOptions options{.traversalLimitInWords = 2 * aligned.size()};
  constexpr std::size_t largest_growth = 8;
  constexpr std::size_t allowance = 64U << 10U;
  Budget budget{(largest_growth * bytes.size()) + allowance};
  try {
    capnp::FlatArrayMessageReader message{aligned, options};
    take(message.getRoot<capnp::AnyPointer>(), budget);
    return {};
  } catch (const kj::Exception& exception) {
    return fail("malformed message: {}", exception.getDescription().cStr());
  } catch (const std::invalid_argument& exception) {
    return fail("malformed message: {}", exception.what());
  }
}

}  // namespace allot::codec

#include "client/commands/reach/tunnel_frame.h"

#include <arpa/inet.h>

#include <cstring>
#include <utility>

namespace allot {
namespace {

// In network order.
struct FrameHeader {
  std::uint32_t kind;
  std::uint32_t connection;
  std::uint32_t number;  // of data, its size
};

}  // namespace

void TunnelFrame::append_to(std::string& wire) const {
  const FrameHeader header{::htonl(std::to_underlying(kind)), ::htonl(connection),
                           ::htonl(kind == Kind::data ? static_cast<std::uint32_t>(bytes.size()) : number)};
  wire.append(reinterpret_cast<const char*>(&header), sizeof header).append(bytes);
}

Result<std::optional<TunnelFrame>> TunnelFrame::take_from(std::string_view& wire) {
  FrameHeader header{};
  if (wire.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, wire.data(), sizeof header);
  TunnelFrame frame{.kind = static_cast<Kind>(::ntohl(header.kind)),
                    .connection = ::ntohl(header.connection),
                    .number = ::ntohl(header.number)};
  const std::size_t size = frame.kind == Kind::data ? frame.number : 0;
  if (::ntohl(header.kind) > std::to_underlying(Kind::reset) || size > most_bytes) {
    return fail("the other end of the tunnel speaks another protocol");
  }
  if (wire.size() < sizeof header + size) {
    return std::nullopt;
  }
  frame.bytes = wire.substr(sizeof header, size);
  wire.remove_prefix(sizeof header + size);
  return frame;
}

}  // namespace allot

#include "client/commands/reach/tunnel_frame.h"

#include <gtest/gtest.h>

namespace allot {
namespace {

using FrameKind = TunnelFrame::Kind;

TEST(TunnelFrame, IsTakenOnlyOnceAllOfItHasCome) {
  std::string wire;
  TunnelFrame{.kind = FrameKind::data, .connection = 7, .bytes = "hello"}.append_to(wire);
  for (std::size_t size = 0; size < wire.size(); ++size) {
    std::string_view part{wire.data(), size};
    EXPECT_FALSE(TunnelFrame::take_from(part).value());
    EXPECT_EQ(part.size(), size);
  }
  TunnelFrame{.kind = FrameKind::written, .connection = 8, .number = 1U << 19U}.append_to(wire);
  std::string_view rest = wire;
  const TunnelFrame data = TunnelFrame::take_from(rest).value().value();
  EXPECT_EQ(data.connection, 7);
  EXPECT_EQ(data.bytes, "hello");
  EXPECT_EQ(TunnelFrame::take_from(rest).value().value().number, 1U << 19U);
  EXPECT_EQ(rest, "");
}

TEST(TunnelFrame, TextAndOversizedDataAreRefused) {
  std::string_view text = "Welcome to the cluster\n";
  EXPECT_FALSE(TunnelFrame::take_from(text));

  std::string wire;
  TunnelFrame{.kind = FrameKind::data, .bytes = std::string(TunnelFrame::most_bytes + 1, 'x')}.append_to(wire);
  std::string_view oversized = wire;
  EXPECT_FALSE(TunnelFrame::take_from(oversized));
}

}  // namespace
}  // namespace allot

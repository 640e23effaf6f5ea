#include "common/local/listener.h"

#include <gmock/gmock.h>

#include "common/model/limits.h"
#include "common/protocol/api.h"
#include "common/protocol/codec.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

class ListenerTest : public testing::Test {
 protected:
  ListenerTest() {
    prepare_daemon();
    EXPECT_TRUE(make_directories(parent_of(path), 0700));
    listener = Listener::open(loop, path, false,
                              {.on_frame =
                                   [this](ConnectionId id, const Peer& peer, const std::string& frame) {
                                     sender = peer.uid;
                                     listener->send(id, "re " + frame);
                                   },
                               .on_closed = [this](ConnectionId /*id*/) { ++closed; }})
                   .value();
  }

  [[nodiscard]] FrameSocket connect() const { return FrameSocket{connect_unix(path).value()}; }

  std::string reply_to(FrameSocket& client) {
    while (!client.has_frame() && !wait_readable(client.fd(), Duration{})) {
      loop.wait();
    }
    return client.receive().value().value();
  }

  std::string refusal_of(FrameSocket& client) {
    return std::get<Error>(decode<api::Response>(reply_to(client)).value().body).cause;
  }

  // Opens connections and has each send the frame, which must be served.
  void hold(std::size_t count, const std::string& frame) {
    for (std::size_t made = 0; made < count; ++made) {
      ASSERT_TRUE(held.emplace_back(connect()).send(frame));
      ASSERT_EQ(reply_to(held.back()), "re " + frame);
    }
  }

  std::string refusal_of(const std::string& frame) {
    FrameSocket client = connect();
    EXPECT_TRUE(client.send(frame));
    return refusal_of(client);
  }

  const std::string wait = encode(api::Request{.body = api::Await{}});
  const std::string step = encode(api::Request{.body = api::OpenStep{}});
  const std::string cancel = encode(api::Request{.body = api::Control{}});
  std::vector<FrameSocket> held;
  TemporaryDirectory directory;
  std::string path = directory.path() + "/" + std::string(200, 'd') + "/socket";  // too long for an address
  EventLoop loop;
  std::unique_ptr<Listener> listener;
  std::optional<Uid> sender;
  int closed = 0;
};

TEST_F(ListenerTest, AnswersFramesInOrderAndKnowsTheirSender) {
  FrameSocket client = connect();
  client.queue("one");
  ASSERT_TRUE(client.send(""));

  EXPECT_EQ(reply_to(client), "re one");
  EXPECT_EQ(reply_to(client), "re ");
  EXPECT_EQ(sender, own_uid());
}

TEST_F(ListenerTest, RefusesAnOversizedFrameFromItsLengthAlone) {
  FrameSocket client = connect();
  ASSERT_TRUE(write_all(client.fd(), "\xff\xff\xff\x7f"));

  EXPECT_THAT(refusal_of(client), testing::HasSubstr("past the limit"));
  EXPECT_EQ(closed, 1);
}

TEST_F(ListenerTest, CapsAUsersWaitsAndFreesThemOnClose) {
  hold(limits::connections_per_user, wait);
  EXPECT_THAT(refusal_of(wait), testing::HasSubstr("which is the limit"));

  held.pop_back();
  while (closed < 2) {
    loop.wait();
  }
  hold(1, wait);
}

TEST_F(ListenerTest, WaitsLeaveRoomForStepsAndBothForACancel) {
  hold(limits::connections_per_user, wait);
  hold(limits::further_connections_for_work, step);
  EXPECT_THAT(refusal_of(step), testing::HasSubstr("which is the limit"));
  hold(1, cancel);
}

TEST_F(ListenerTest, AnIdleSpareConnectionMakesRoomForTheNext) {
  hold(limits::connections_per_user, wait);
  hold(limits::spare_connections, cancel);
  for (std::string reply; reply != "re " + cancel;) {
    FrameSocket next = connect();
    ASSERT_TRUE(next.send(cancel));
    reply = reply_to(next);
  }
  EXPECT_THAT(refusal_of(held.at(limits::connections_per_user)), testing::HasSubstr("which is the limit"));
}

}  // namespace
}  // namespace allot

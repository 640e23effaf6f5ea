#include <gmock/gmock.h>

#include "common/link/hub.h"
#include "common/link/uplink.h"
#include "common/system/host.h"

namespace allot {
namespace {

class LinkTest : public testing::Test {
 protected:
  void connect(const KeyPair& keys) {
    uplink = Uplink::open(loop, endpoint, master.public_key, keys,
                          {.on_connected = [this] { uplink->send("hello"); },
                           .on_disconnected = [this] { heard.emplace_back("disconnected"); },
                           .on_rejected = [this] { heard.emplace_back("rejected"); },
                           .on_frame = [this](std::string_view frame) { heard.emplace_back(frame); }})
                 .value();
  }

  void start_hub(const std::string& at) {
    hub.emplace(loop, master,
                Hub::Handlers{.admits = [this](const std::string& key) { return key == worker.public_key; },
                              .on_frame =
                                  [this](const std::string& from, const std::string& key, std::string_view frame) {
                                    address = from;
                                    EXPECT_EQ(key, worker.public_key);
                                    EXPECT_TRUE(hub->send(from, "re " + std::string{frame}));
                                  },
                              .on_gone = [this](const std::string& from) { heard.push_back("gone " + from); }});
    endpoint = hub->bind(at).value();
  }

  std::string next_heard() {
    const Time deadline = wall_clock() + std::chrono::minutes{1};
    for (;;) {
      if (hub) {
        hub->pump();
      }
      if (uplink) {
        uplink->pump();
      }
      if (!heard.empty() || wall_clock() > deadline) {
        break;
      }
      loop.wait(hub && hub->has_input() ? Time{} : deadline);
    }
    return heard.empty() ? "nothing" : std::exchange(heard, {}).front();
  }

  const KeyPair master = KeyPair::generate();
  const KeyPair worker = KeyPair::generate();
  EventLoop loop;
  std::optional<Hub> hub;
  std::unique_ptr<Uplink> uplink;
  std::string endpoint;
  std::string address;
  std::vector<std::string> heard;
};

TEST_F(LinkTest, AnUnknownKeyIsRejectedBeforeItsFirstFrame) {
  start_hub("tcp://127.0.0.1:0");
  connect(KeyPair::generate());

  EXPECT_EQ(next_heard(), "rejected");
  EXPECT_EQ(address, "");
}

TEST_F(LinkTest, TheHubHearsWhichWorkerLeft) {
  start_hub("tcp://127.0.0.1:0");
  connect(worker);
  ASSERT_EQ(next_heard(), "re hello");

  uplink.reset();
  EXPECT_EQ(next_heard(), "gone " + address);
}

TEST_F(LinkTest, NothingSentWhileTheMasterWasAwayArrivesLater) {
  start_hub("tcp://127.0.0.1:0");
  connect(worker);
  ASSERT_EQ(next_heard(), "re hello");
  hub.reset();
  ASSERT_EQ(next_heard(), "disconnected");

  uplink->send("stale");
  start_hub(endpoint);
  EXPECT_EQ(next_heard(), "re hello");
}

TEST(Token, SurvivesBeingPastedAndIsRefusedWhenCutOrAltered) {
  const Token token{.endpoint = "tcp://head:7118",
                    .master_key = KeyPair::generate().public_key,
                    .secret_key = KeyPair::generate().secret_key,
                    .expires = Time{std::chrono::hours{9}}};
  std::string text = token.text();

  EXPECT_EQ(Token::parse(" " + text + "\r\n").value().text(), text);
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_FALSE(Token::parse(text.substr(0, size))) << size;
  }
  text[20] = text[20] == 'A' ? 'B' : 'A';
  EXPECT_FALSE(Token::parse(text));
}

}  // namespace
}  // namespace allot

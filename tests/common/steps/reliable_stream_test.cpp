#include "common/steps/reliable_stream.h"

#include <array>
#include <deque>
#include <random>

#include <gmock/gmock.h>

namespace allot::steps {
namespace {

using namespace std::chrono_literals;

constexpr Time epoch{1000s};

std::vector<std::string> deliver(ReliableStream& from, ReliableStream& to, Time now = epoch) {
  std::vector<std::string> messages;
  for (Packet& packet : from.take_packets(now)) {
    if (auto message = to.accept(std::move(packet), now)) {
      messages.push_back(*message);
    }
  }
  return messages;
}

TEST(ReliableStream, ChunksStopAtTheWindowButASignalGetsThrough) {
  ReliableStream writer;
  ReliableStream reader;
  while (writer.has_credit()) {
    writer.send_chunk("chunk");
  }
  EXPECT_EQ(deliver(writer, reader).size(), ReliableStream::window);
  deliver(reader, writer);
  EXPECT_TRUE(writer.settled());
  EXPECT_FALSE(writer.has_credit());

  writer.send("signal");
  EXPECT_THAT(deliver(writer, reader), testing::ElementsAre("signal"));

  reader.release();
  deliver(reader, writer);
  EXPECT_TRUE(writer.has_credit());
}

TEST(ReliableStream, ResumingAtOneEndRecoversBothDirectionsAtOnce) {
  ReliableStream client;
  ReliableStream node;
  client.send("down");
  node.send("up");
  client.take_packets(epoch);
  node.take_packets(epoch);

  client.resume();
  deliver(client, node);
  deliver(node, client);
  EXPECT_THAT(deliver(client, node), testing::ElementsAre("down"));
  EXPECT_THAT(deliver(node, client), testing::ElementsAre("up"));
}

TEST(ReliableStream, ASilentPeerDrawsProbesButNoRepeats) {
  ReliableStream writer;
  writer.send("large");
  writer.take_packets(epoch);
  for (int round = 0; round < 10; ++round) {
    const auto packets = writer.take_packets(writer.wake_at());
    ASSERT_EQ(packets.size(), 1U);
    EXPECT_TRUE(packets.front().probe);
    EXPECT_FALSE(packets.front().message);
  }
}

// Two ends that talk at random, over a network that loses, repeats and reorders.
class BadNetwork {
 public:
  explicit BadNetwork(unsigned seed) : random_(seed) {}

  void turn(bool stormy) {
    now_ += 50ms;
    for (std::size_t side = 0; side < ends_.size(); ++side) {
      End& end = ends_.at(side);
      if (stormy && one_in(2) && end.stream.has_credit()) {
        end.stream.send_chunk(end.said.emplace_back("chunk " + std::to_string(end.said.size())));
      } else if (stormy && one_in(4)) {
        end.stream.send(end.said.emplace_back(std::to_string(end.said.size())));
      }
      if (end.held > 0 && (!stormy || one_in(3))) {
        --end.held;
        end.stream.release();
      }
      carry(end, ends_.at(1 - side), stormy);
    }
  }

  void expect_all_delivered() const {
    for (std::size_t side = 0; side < ends_.size(); ++side) {
      EXPECT_EQ(ends_.at(side).heard, ends_.at(1 - side).said);
      EXPECT_TRUE(ends_.at(side).stream.settled());
      EXPECT_TRUE(ends_.at(side).stream.has_credit());
    }
  }

 private:
  struct End {
    ReliableStream stream;
    std::vector<std::string> said;
    std::vector<std::string> heard;
    std::deque<Packet> on_the_way;
    std::uint64_t held = 0;
  };

  bool one_in(unsigned odds) { return random_() % odds == 0; }

  void carry(End& from, End& to, bool stormy) {
    for (const Packet& packet : from.stream.take_packets(now_)) {
      for (auto copies = stormy && one_in(4) ? random_() % 3 : 1; copies > 0; --copies) {
        from.on_the_way.insert(stormy && one_in(20) ? from.on_the_way.begin() : from.on_the_way.end(), packet);
      }
    }
    if (stormy && one_in(30)) {
      from.on_the_way.clear();
    }
    for (; !from.on_the_way.empty() && !(stormy && one_in(8)); from.on_the_way.pop_front()) {
      if (const auto message = to.stream.accept(from.on_the_way.front(), now_)) {
        to.heard.push_back(*message);
        to.held += message->starts_with("chunk") ? 1 : 0;
        EXPECT_LE(to.held, ReliableStream::window);
      }
    }
  }

  std::mt19937 random_;
  Time now_ = epoch;
  std::array<End, 2> ends_;
};

TEST(ReliableStream, EverythingArrivesOnceAndInOrderWhateverIsLost) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    BadNetwork network{seed};
    for (int turn = 0; turn < 600; ++turn) {
      network.turn(turn < 300);
    }
    network.expect_all_delivered();
  }
}

}  // namespace
}  // namespace allot::steps

#include "master/daemon/waiting_workers.h"

#include <gtest/gtest.h>

#include "common/protocol/codec.h"
#include "common/protocol/link.h"
#include "master/records/records.h"
#include "tests/support/memory_tables.h"

namespace allot {
namespace {

TEST(WaitingWorkers, AUsersOwnWorkerCannotPreventATakeover) {
  constexpr Uid owner{900};
  MemoryTables tables;
  Records records{tables};
  records.save(StoredNode{.name = "n1", .key = "root's"});
  records.save(StoredNode{.name = "n2", .key = "the owner's", .grant = {.only_user = owner}});
  records.save(StoredNode{.name = "n3", .key = "amy's", .grant = {.only_user = Uid{1000}}});

  WaitingWorkers waiting{owner};
  const std::string frame = encode(link::Up{.body = link::Heartbeat{}, .term = {.epoch = 9}});
  EXPECT_TRUE(waiting.admits(tables, "amy's", Time{}));
  EXPECT_EQ(waiting.on_frame("1", "root's", frame).term.epoch, 9U);
  EXPECT_EQ(waiting.on_frame("2", "the owner's", frame).term.epoch, 9U);
  EXPECT_EQ(waiting.on_frame("3", "amy's", frame).term.epoch, 0U);
}

}  // namespace
}  // namespace allot

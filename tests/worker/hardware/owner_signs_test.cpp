#include "worker/hardware/owner_signs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include <gmock/gmock.h>

#include "common/system/host.h"
#include "tests/support/temporary_directory.h"

namespace allot::worker {
namespace {

// The owner is an account that runs nothing, and the devices are files.
class OwnerSigns : public testing::Test {
 protected:
  void SetUp() override {
    const auto account = find_account("games");
    if (!account) {
      GTEST_SKIP() << "needs the account games";
    }
    owner = account->uid;
  }
  void add_input(const std::string& name, std::string_view kinds) const {
    root.write("dev/input/" + name, "a file is always ready to be read");
    root.write("sys/class/input/" + name + "/device/capabilities/ev", kinds);
  }
  void seat(Uid uid) const { root.write("run/systemd/seats/seat0", fmt::format("ACTIVE=2\nACTIVE_UID={}\n", uid)); }
  [[nodiscard]] std::optional<SeenOwner> look() const {
    return look_for_owners({{"games"}}, std::chrono::milliseconds{20}, root.path()).value();
  }

  TemporaryDirectory root;
  Uid owner{};
};

TEST_F(OwnerSigns, KeysCountWhileAnOwnerHasTheScreen) {
  seat(owner);
  add_input("event0", "9\n");  // an accelerometer
  EXPECT_FALSE(look());
  add_input("event1", "120013\n");
  EXPECT_EQ(look().value().sign, "games used its keyboard or mouse");
  seat(Uid{0});
  EXPECT_FALSE(look());
}

TEST(Sessions, OnlyAPersonsCountAndOnlyUntilTheyLogOut) {
  const TemporaryDirectory root;
  root.write("run/systemd/sessions/c1", "UID=120\nUSER=gdm\nSTATE=active\nCLASS=greeter\n");
  root.write("run/systemd/sessions/2", "UID=0\nUSER=root\nSTATE=active\nCLASS=background\n");
  root.write("run/systemd/sessions/3", "UID=1002\nUSER=bob\nSTATE=closing\nCLASS=user\n");
  ASSERT_EQ(::mkfifo((root.path() + "/run/systemd/sessions/3.ref").c_str(), 0600), 0);
  EXPECT_EQ(user_with_a_session(root.path()), "");
  root.write("run/systemd/sessions/4", "UID=1001\nUSER=amy\nSTATE=online\nCLASS=user\n");
  EXPECT_EQ(user_with_a_session(root.path()), "amy");
}

TEST_F(OwnerSigns, OnlyAnOwnersTerminalsCount) {
  root.write("dev/pts/0", "");
  root.write("dev/tty2", "");
  EXPECT_FALSE(look());
  const std::string terminal = root / "dev/tty2";
  if (::chown(terminal.c_str(), std::to_underlying(owner), 0) != 0) {
    GTEST_SKIP() << "needs root";
  }
  const std::array<timespec, 2> times{{{.tv_sec = 1'700'000'000}, {.tv_nsec = UTIME_NOW}}};  // output is no sign
  ASSERT_EQ(::utimensat(AT_FDCWD, terminal.c_str(), times.data(), 0), 0);
  const SeenOwner seen = look().value();
  EXPECT_EQ(seen.sign, "games typed in a terminal");
  EXPECT_NEAR(unix_seconds(seen.time), 1'700'000'000, 1);
}

}  // namespace
}  // namespace allot::worker

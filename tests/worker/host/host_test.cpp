#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "tests/support/temporary_directory.h"
#include "worker/hardware/host_facts.h"
#include "worker/host/device_filter.h"
#include "worker/host/hook.h"
#include "worker/host/process_tree.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

TEST(RemoveTree, FollowsNoLinkAndMindsNoMode) {
  const TemporaryDirectory root;
  root.write("outside/precious", "");
  root.write("tmp/locked/file", "");
  ASSERT_EQ(::symlink((root / "outside").c_str(), (root / "tmp/link").c_str()), 0);
  ::chmod((root / "tmp/locked").c_str(), 0);
  EXPECT_TRUE(remove_tree(root / "tmp"));
  EXPECT_FALSE(path_exists(root / "tmp"));

  ASSERT_EQ(::symlink((root / "outside").c_str(), (root / "tmp").c_str()), 0);
  EXPECT_TRUE(remove_tree(root / "tmp"));
  EXPECT_TRUE(path_exists(root / "outside/precious"));
}

TEST(RemoveTree, GoesDeeperThanAnyPathOrLimitOnDescriptors) {
  const TemporaryDirectory root;
  auto directory = open_file(root.path(), O_RDONLY).value();
  for (int depth = 0; depth < 3000; ++depth) {
    ASSERT_EQ(::mkdirat(directory.get(), "deep", 0700), 0);
    directory = Fd{::openat(directory.get(), "deep", O_RDONLY)};
  }
  directory.reset();
  EXPECT_TRUE(remove_tree(root / "deep"));
  EXPECT_THAT(list_directory(root.path()), testing::IsEmpty());
}

TEST(Hook, FailsWithItsLastLineAndSeesOnlyItsOwnVariables) {
  auto hook = Hook::start("the prolog", "echo first; echo \"$WHO$HOME\" >&2; exit 4", {{"WHO", "amy"}}).value();
  EXPECT_EQ(hook.failure(hook.process().wait()), "the prolog failed with status 4: amy");
}

TEST(Descendants, IncludeThoseThatStartLaterInSessionsOfTheirOwn) {
  Descendants descendants;
  EXPECT_THAT(descendants.list(), testing::IsEmpty());
  const auto child = Process::start({.arguments = {"sleep", "1000"}, .own_session = true}).value();
  EXPECT_THAT(descendants.list(), testing::ElementsAre(testing::Field(&ProcessStatus::pid, child.pid())));
}

TEST(DeviceFilter, DeniesTheNamedDevicesOnly) {
  const auto own = own_cgroup("");
  const auto group = own ? Cgroup::open_or_create(fmt::format("{}/allot-test-{}", *own, ::getpid())) : fail("none");
  if (!group || !deny_devices(*group, {})) {
    std::ignore = group && group->remove();
    GTEST_SKIP() << "needs root, cgroup v2 and BPF";
  }
  const auto can_read = [&](const char* device) {
    const auto script = fmt::format("echo 0 >{}/cgroup.procs && head -c1 {}", group->path(), device);
    return Process::start({.arguments = {"sh", "-c", script}, .descriptors = {-1, -1, -1}})->wait() == 0;
  };
  const std::vector<Device> full_and_zero{{1, 7}, {1, 5}};
  EXPECT_TRUE(deny_devices(*group, full_and_zero));
  EXPECT_FALSE(can_read("/dev/zero"));
  EXPECT_FALSE(can_read("/dev/full"));
  EXPECT_TRUE(can_read("/dev/urandom"));
  EXPECT_TRUE(group->remove());
}

}  // namespace
}  // namespace allot::worker

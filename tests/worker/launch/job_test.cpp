#include <fcntl.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "tests/support/temporary_directory.h"
#include "worker/launch/command_line.h"
#include "worker/launch/workspace.h"

namespace allot::worker {
namespace {

using testing::ElementsAre;

TEST(CommandLine, TheInterpreterIsFoundAsTheKernelWouldFindIt) {
  const Launch launch{.arguments = {"a b"}};
  EXPECT_THAT(script_command(launch, "#!/bin/bash\n", "s"), ElementsAre("/bin/bash", "s", "a b"));
  EXPECT_THAT(script_command({}, "#! /usr/bin/env -S x y \r\n", "s"), ElementsAre("/usr/bin/env", "-S x y", "s"));
  EXPECT_THAT(script_command({}, "\xef\xbb\xbf#!/bin/bash", "s"), ElementsAre("/bin/bash", "s"));
  EXPECT_THAT(script_command({}, "\n#!/bin/bash\n", "s"), ElementsAre("/bin/sh", "s"));
  EXPECT_THAT(script_command({}, "", "s"), ElementsAre("/bin/sh", "s"));
  EXPECT_THAT(script_command({}, "\177ELF", "s"), ElementsAre("s"));
  EXPECT_THAT(script_command({.shell = "/bin/csh"}, "#!/bin/bash\n", "s"), ElementsAre("/bin/csh", "s"));
}

TEST(CommandLine, AProgramIsLookedUpOnTheJobsPath) {
  EXPECT_THAT(places_of("x", {"MYPATH=/no", "PATH=/a::b"}), ElementsAre("/a/x", "./x", "b/x"));
  EXPECT_THAT(places_of("./x", {"PATH=/a"}), ElementsAre("./x"));
  EXPECT_THAT(places_of("x", {}), testing::Contains("/bin/x"));
}

TEST(CommandLine, OverridesWinAndDefaultsYield) {
  EXPECT_THAT(
      merge_environment({"A=1", "B=x=y", "C=1"}, {{"A", "2"}, {"E", "2"}}, {{"C", "3"}, {"D", "3"}, {"E", "3"}}),
      testing::UnorderedElementsAre("A=2", "B=x=y", "C=1", "D=3", "E=2"));
}

TEST(Environment, AJobGetsTheNodesOwnCommands) {
  const TemporaryDirectory root;
  const std::string ours = root / "libexec/allot/lsf";
  const std::vector<std::string> submitted{"ALLOT_COMMANDS=/far/lsf", "PATH=/far/lsf::/far/lsf/x",
                                           "LSF_ENVDIR=/far/lsf", "OTHER=/very/far/lsf"};
  std::vector<std::string> environment = submitted;
  use_own_commands(environment, root / "bin");
  EXPECT_EQ(environment, submitted) << "the node has none to offer";

  ASSERT_TRUE(make_directories(ours, 0755));
  use_own_commands(environment, root / "bin");
  EXPECT_THAT(environment, testing::ElementsAre("ALLOT_COMMANDS=" + ours, "PATH=" + ours + "::/far/lsf/x",
                                                "LSF_ENVDIR=" + ours, "OTHER=/very/far/lsf"));
}

TEST(Environment, TheNodesProgramsComeLastOnPathAndOnce) {
  std::vector<std::string> environment{"MANPATH=/a", "PATH=/opt/bin2:/usr/bin"};
  for (const char* folder : {"/usr/bin", "/opt/bin", "/opt/bin", "/opt/bin2"}) {
    append_to_path(environment, folder);
  }
  EXPECT_THAT(environment, testing::ElementsAre("MANPATH=/a", "PATH=/opt/bin2:/usr/bin:/opt/bin"));
}

TEST(Workspace, TheNextJobGetsNothingThatTheLastOneChangedOrHadAlone) {
  const TemporaryDirectory root;
  const Account owner{.uid = own_uid()};
  auto workspace = Workspace::create(root / "scratch", root / "note").value();
  const auto script = workspace->put("script", "one", owner).value();
  const auto extra = workspace->put("extra", "", owner).value();
  workspace->drop_stale_files();
  ::chmod(script.c_str(), 0700);
  ASSERT_TRUE(write_all(open_file(script, O_WRONLY)->get(), "two"));
  ::chmod(script.c_str(), 0500);

  ASSERT_TRUE(workspace->put("script", "one", owner));
  workspace->drop_stale_files();
  EXPECT_EQ(read_file(script).value(), "one");
  EXPECT_FALSE(path_exists(extra));
  EXPECT_FALSE(workspace->put("../escape", "", owner));

  workspace.reset();
  EXPECT_THAT(list_directory(root.path()), ElementsAre("scratch"));
  EXPECT_THAT(list_directory(root / "scratch"), testing::IsEmpty());
}

TEST(Workspace, ADirectoryIsUsedAgainOnlyIfItsJobLeftItUntouched) {
  const TemporaryDirectory root;
  const Account owner = find_account(own_uid()).value_or(Account{.uid = own_uid(), .gid = Gid{::getegid()}});
  auto workspace = Workspace::create(root / "scratch", root / "note").value();
  const auto first = workspace->make_directory("1", owner).value();
  const Fd kept_open = open_file(first, O_RDONLY).value();
  ASSERT_TRUE(workspace->drop_directory("1"));
  EXPECT_FALSE(path_exists(first));

  const auto second = workspace->make_directory("2", owner).value();
  EXPECT_EQ(::mkdirat(kept_open.get(), "left", 0700), 0);
  EXPECT_THAT(list_directory(second), ElementsAre("left"));
  EXPECT_FALSE(workspace->drop_directory("2"));

  ::chmod(workspace->make_directory("3", owner)->c_str(), 0777);
  ASSERT_TRUE(workspace->drop_directory("3"));
  struct stat status{};
  ::stat(workspace->make_directory("4", owner)->c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777, 0700);
}

}  // namespace
}  // namespace allot::worker

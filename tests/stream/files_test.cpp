#include <sys/stat.h>
#include <unistd.h>

#include <gmock/gmock.h>

#include "common/model/limits.h"
#include "stream/files/content.h"
#include "stream/files/destination.h"
#include "stream/files/spool.h"
#include "tests/support/temporary_directory.h"

namespace allot::stream {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(PathGlob, MatchesAsAShellDoesAndTakesWhatIsInAFolder) {
  using enum PathGlob::Match;
  const std::vector<std::tuple<std::string, std::string, PathGlob::Match>> cases{
      {"*.csv", "a.csv", whole},     {"*.csv", "d/a.csv", none},   {"*", ".hidden", none},
      {"./out/", "out/a/b", whole},  {"out/*.pt", "out", beneath}, {"out/*.pt", "other", none},
      {"**/*.png", "a.png", whole},  {"**/*.png", "a/b", beneath}, {"**/*.png", "a/b/c.png", whole},
      {"run[12]", "run[12]", whole}, {"run[12]", "run2", whole},   {".", "anything", whole}};
  for (const auto& [pattern, path, expected] : cases) {
    EXPECT_EQ(PathGlob{pattern}.match(path), expected) << pattern << " and " << path;
  }
}

TEST(Volume, RefusesWhatIsPastEitherLimit) {
  Volume large{"they"};
  EXPECT_TRUE(large.add({.size = limits::transfer_bytes}));
  EXPECT_FALSE(large.add({.size = 1}));
  EXPECT_FALSE(large.add({.size = UINT64_MAX}));
  Volume many{"they"};
  for (std::uint32_t count = 0; count < limits::transfer_files; ++count) {
    ASSERT_TRUE(many.add({}));
  }
  EXPECT_FALSE(many.add({}));
}

TEST(WholeFile, LeavesTheOldFileUntilItIsPublished) {
  const TemporaryDirectory home;
  home.write("result", "old");
  const Folder root = Folder::make(home.path()).value();
  EXPECT_TRUE(WholeFile::create(root, "result").value().write("dropped"));
  WholeFile file = WholeFile::create(root, "result").value();
  EXPECT_TRUE(file.write("new"));
  EXPECT_EQ(read_file(home / "result"), "old");

  EXPECT_TRUE(file.publish({.mode = 04755}));
  EXPECT_EQ(read_file(home / "result"), "new");
  EXPECT_THAT(list_directory(home.path()), ElementsAre("result"));
  struct stat status{};
  ::stat((home / "result").c_str(), &status);
  EXPECT_EQ(status.st_mode & 07777U, 0755U);
}

TEST(Results, NoNameFromANodeLandsOutsideWhatTheJobAskedFor) {
  const TemporaryDirectory host;
  host.write("home/work/script", "");
  host.write("outside/victim", "");
  ASSERT_EQ(::symlink((host / "outside").c_str(), (host / "home/work/link").c_str()), 0);
  const Transfer transfer{.fetch = {{.source = "**"},
                                    {.pick = Pick::required, .source = "link", .target = "link"},
                                    {.pick = Pick::new_files, .source = "."},
                                    {.source = "*.csv"}}};
  const Job job{.request = {.launch = {.directory = host / "home/work", .transfer = transfer}}};
  const allot::Run run{.placement = {{.node = "n1"}}};
  RunNames names{job, run, ClusterDirectory{host.path()}};
  const auto lands = [&](std::uint32_t pick, const std::string& name, bool is_folder) {
    auto file = begin_result(names, {.pick = pick, .entry = {.name = name, .is_folder = is_folder}});
    return file && (!*file || (*file)->publish({}));
  };

  for (const std::string& name : {std::string{"../up"}, std::string{"a/../../up"}, host / "outside/absolute",
                                  std::string{"link/through"}, std::string{"..\0x/up", 7}, std::string{".."}}) {
    for (std::uint32_t pick = 0; pick <= transfer.fetch.size(); ++pick) {
      EXPECT_FALSE(lands(pick, name, false)) << name;
      EXPECT_FALSE(lands(pick, name, true)) << name;
    }
  }
  EXPECT_FALSE(lands(3, ".bashrc", false));
  EXPECT_TRUE(lands(3, "a.csv", false));
  EXPECT_THAT(list_directory(host / "outside"), ElementsAre("victim"));
  EXPECT_THAT(list_directory(host / "home"), ElementsAre("work"));
  EXPECT_THAT(list_directory(host / "home/work"), ElementsAre("a.csv", "link", "script"));
}

TEST(Spool, BundlesShareAContentUntilTheLastIsReleased) {
  const TemporaryDirectory host;
  host.write("data", "content");
  const ClusterDirectory cluster{host / "cluster"};
  ASSERT_TRUE(cluster.create());
  const auto packed = [&](const std::string& name) {
    Volume volume{"they"};
    std::vector<std::string> warnings;
    Progress progress;
    const Bundle bundle = Bundle::create(cluster, name).value();
    EXPECT_TRUE(bundle.add({SourceTree::read(host / "data", volume, warnings).value()}, progress));
    return bundle.content(bundle.listing_of(host / "data").value().entries.at(0).hash);
  };
  const std::string first = packed(hash_of("first"));
  const std::string second = packed(hash_of("second"));
  EXPECT_TRUE(std::filesystem::equivalent(first, second));

  EXPECT_TRUE(release_bundle(cluster, {.bundle = hash_of("first")}));
  EXPECT_TRUE(release_bundle(cluster, {.bundle = hash_of("second"), .keep = true, .lists_all = true}));
  EXPECT_FALSE(path_exists(first));
  EXPECT_EQ(read_file(second), "content");

  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::days{8};
  std::filesystem::last_write_time(parent_of(second), long_ago);
  EXPECT_TRUE(release_bundle(cluster, {.bundle = hash_of("third"), .in_use = {hash_of("second")}, .lists_all = true}));
  EXPECT_TRUE(path_exists(second));
  EXPECT_TRUE(release_bundle(cluster, {.bundle = hash_of("third"), .lists_all = true}));
  EXPECT_FALSE(path_exists(second));
  EXPECT_THAT(list_directory(parent_of(parent_of(second)) + "/contents"), IsEmpty());
}

}  // namespace
}  // namespace allot::stream

#include "common/site/site.h"

#include <array>
#include <fstream>
#include <iterator>

#include "common/text/strings.h"
#include "tests/common/results.h"
#include "tests/common/seeded_random.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr std::array example_sites{"ada", "euler", "pheno", "sciclone", "sharetree"};

std::string file_text(const std::string& path) {
  std::ifstream file{path};
  EXPECT_TRUE(file) << path;
  return {std::istreambuf_iterator<char>{file}, {}};
}

std::string example_text(const std::string& name) { return file_text(ALLOT_SITES "/" + name + ".toml"); }
Site example(const std::string& name) { return must(parse_site(example_text(name))); }

TEST(SiteFile, EmptyTextGivesTheDefaults) { EXPECT_EQ(must(parse_site("")), Site{}); }

TEST(SiteFile, ReadsTheRealSites) {
  const Site ada = example("ada");
  ASSERT_EQ(ada.nodes.size(), 13U);
  EXPECT_EQ(ada.node("g12")->hardware->total(), (Resources{{48}, {768 << 10}, one_gpu * 8, {2 << 20}}));
  EXPECT_EQ(ada.queue("gpu")->max_time, 72h);
  EXPECT_EQ(example("pheno").node("phenoui")->chunk, (Chunk{{8}, {2048}}));
  EXPECT_EQ(example("sciclone").nodes.size(), 72U);
  EXPECT_EQ(example("euler").node("new2")->rollout, (Rollout{Phase::open_beta, {{"amy"}}, 0.1}));
  EXPECT_EQ(example("sharetree").fairshare.shares.at(1), (ShareEntry{"bob", 1000}));
}

TEST(SiteFile, EveryExampleInTheManualParses) {
  std::optional<std::string> block;
  int blocks = 0;
  const std::string manual = file_text("docs/site-file.md");
  for (const std::string_view line : lines_of(manual)) {
    if (line == "```toml") {
      block = "";
    } else if (block && line == "```") {
      EXPECT_THAT(parse_site(*std::exchange(block, std::nullopt)), IsAccepted());
      ++blocks;
    } else if (block) {
      block->append(line).push_back('\n');
    }
  }
  EXPECT_GT(blocks, 0);
}

TEST(SiteFile, ABomAndCrlfChangeNothing) {
  for (const char* name : example_sites) {
    EXPECT_EQ(must(parse_site("\xef\xbb\xbf" + join(split(example_text(name), '\n'), "\r\n"))), example(name));
  }
}

TEST(SiteFile, TakesOtherSpellings) {
  EXPECT_EQ(must(parse_site("Node_Login = 'WITH_JOB'\nkill_grace = 00:01:30\n[nodes]\nnames = ['a1', 'a2']")),
            must(parse_site("node_login = 'with-job'\nkill_grace = '90s'\n[[nodes]]\nnames = 'a[1-2]'")));
}

TEST(SiteFile, EntriesForOneNodeAddUp) {
  const Site site = must(parse_site(R"(
    [[nodes]]
    names = "n[10,2]"
    features = ["a"]
    trusted = true
    hardware = { cpus = 2 }
    [[nodes]]
    names = "n2"
    features = ["b", "A"]
    hardware = { cpus = 4 })"));
  ASSERT_EQ(site.nodes.size(), 2U);
  EXPECT_THAT(site.nodes[0].features, ElementsAre("a", "b"));
  EXPECT_TRUE(site.nodes[0].trusted);
  EXPECT_EQ(site.nodes[0].hardware->memory, Megabytes{16 << 10});
  EXPECT_EQ(site.nodes[1].hardware->cpus, Cpus{2});
}

TEST(SiteFile, TheFirstQueueIsTheDefaultUnlessAnotherSaysSo) {
  EXPECT_TRUE(must(parse_site("queues = [{name = 'a'}, {name = 'b'}]")).queue("a")->is_default);
  EXPECT_FALSE(must(parse_site("queues = [{name = 'a'}, {name = 'b', default = true}]")).queue("a")->is_default);
}

TEST(SiteFile, SharePathsMayBeQuotedOrNested) {
  const auto tree = [](const std::string& text) {
    return must(parse_site("[fairshare.shares]\n" + text)).fairshare.shares;
  };
  const std::vector<ShareEntry> expected{{"zoe", 40}, {"physics", 60}, {"physics/amy", 1}};
  EXPECT_EQ(tree("zoe = 40\n'physics/amy' = 1\nphysics = 60"), expected);
  EXPECT_EQ(tree("zoe = 40\n[fairshare.shares.physics]\nshares = 60\namy = 1"), expected);
  EXPECT_EQ(tree("zoe = 40\nphysics.amy = 1").at(1), (ShareEntry{"physics", 40}));
}

TEST(SiteFile, AContinuedLineMayBeginWithAnyLetter) {
  for (const std::string letter : {"e", "é", "λ", "ж", "字"}) {
    const Site site = must(parse_site("[hooks]\nhealth = \"\"\"check \\\n  " + letter + "\"\"\""));
    EXPECT_EQ(site.hooks.health, "check " + letter);
  }
}

TEST(SiteFile, AMistakeIsReportedWithItsLine) {
  for (const auto& [text, complaint] : std::initializer_list<std::pair<const char*, const char*>>{
           {"[[nodes]]\nnmes = 'a'", "line 2: unknown key 'nmes' in nodes (did you mean 'names'?)"},
           {"\n[fair_share]", "line 2: unknown key 'fair_share' (did you mean 'fairshare'?)"},
           {"[mail]\nzzz = 1", "the keys there are sendmail, from, list"},
           {"\n[[nodes]]\ntrusted = true", "line 2: nodes: needs the key 'names'"},
           {"name = ''", "line 1: name: is empty"},
           {"name = 'a'\rkill_grace = 0", "line 1: a carriage return stands alone"},
           {"name = 3", "line 1: name: must be text in quotes, not a number"},
           {"\nname = ada", "line 2: 'name = ada' is not valid TOML"},
           {"\nname = “ada”", "line 2: '“' cannot stand outside quotes"},
           {"name = 0\"é\"", "line 1: 'name = 0\"é\"' is not valid TOML"},
           {"node_timeout = 300", "line 1: node_timeout: '300' has no unit"},
           {"default_memory_per_cpu = 4", "4 has no unit"},
           {"[[nodes]]\nnames = 'a'\nchunk = { cpus = 0 }", "line 3: cpus: '0' is too small"},
           {"[[nodes]]\nnames = 'a'\nfeatures = [\n'a',\n'b|c']", "line 5: features: 'b|c' cannot be a name"},
           {"[[nodes]]\nnames = 'a'\nrollout = { phase = 'gradul' }", "did you mean 'gradual'"},
           {"[[nodes]]\nnames = 'a'\nrollout = { phase = 'gradual', portion = 10 }", "from 0 to 1"},
           {"[[nodes]]\nnames = 'a'\nhardware = { cpus = 6, sockets = 4 }", "evenly"},
           {"[[nodes]]\nnames = 'a'\nhardware = { cpus = 4 }\nchunk = { cpus = 8 }", "larger than its hardware"},
           {"[[queues]]\nname = 'a'\n[[queues]]\nname = 'A'", "line 3: queues: there is already"},
           {"queues = [{name = 'a', default = true}, {name = 'b', default = true}]", "second default"},
           {"[[queues]]\nname = 'a'\nnodes = 'x &'", "line 3: nodes: the selector"},
           {"[[queues]]\nname = 'a'\ndefault_time = '2h'\nmax_time = '1h'", "longer than its max_time"},
           {"[fairshare.shares]\namy = -1", "line 2: amy: must be from 0"},
           {"[fairshare.shares]\n'a//b' = 1", "line 2: a//b: 'a//b' is not a share path"},
           {"[fairshare.shares]\n'@g/b' = 1", "nothing can be under it"},
           {"[fairshare.shares]\n'a/b' = 1\na.b = 2", "line 3: b: the shares of 'a/b' are given twice"},
           {"[fairshare]\ndefault_accounts = { amy = 'x' }", "no project 'x'"},
           {"resources = { a = 1 }\nnodes = { names = 'n', resources = { a = 1 } }", "both"},
       }) {
    EXPECT_THAT(parse_site(text), IsRefusedWith(complaint));
  }
}

TEST(SiteFile, RefusesWhatIsHugeOrDeep) {
  const auto repeated = [](const std::string& text, std::size_t times) { return join(std::vector(times, text), ""); };
  EXPECT_THAT(parse_site(repeated("#", 2 << 20)), IsRefusedWith("1 MB"));
  EXPECT_THAT(parse_site("a = " + repeated("[", 100'000)), IsRefusedWith("line 1"));
  EXPECT_THAT(parse_site('[' + repeated("'='.", 100'000) + "a]"), IsRefusedWith("dots"));
  EXPECT_THAT(parse_site("[[nodes]]\nnames = 'n[1-999999999]'"), IsRefusedWith("100000"));
  EXPECT_THAT(parse_site("[[nodes]]\nnames = 'n[1-9999]'\nfeatures = '" + repeated("a ", 9999) + "'"),
              IsRefusedWith("128 MB"));
}

TEST(SiteFile, ADamagedFileIsReadOrRefusedWithALine) {
  constexpr std::array scraps{"[",  "]", "[[", "{",    "}", "=", ".", ",", "\"", "'",    "\"\"\"", "\\",
                              "\n", "#", "é",  "\xff", "-", "1", ":", "T", "0x", "e999", "\\u",    "\r"};
  SeededRandom rng{7};
  for (const char* name : example_sites) {
    const std::string intact = example_text(name);
    for (int turn = 0; turn < 300; ++turn) {
      std::string text = intact;
      for (std::uint32_t edits = 1 + rng.below(3); edits > 0; --edits) {
        const std::size_t at = rng.below(text.size());
        text.erase(at, rng.below(4)).insert(at, rng.one_of(scraps));
      }
      const auto site = parse_site(text);
      ASSERT_TRUE(site || site.error().cause.starts_with("line ")) << text;
    }
  }
}

TEST(Incompatibility, ConcernsWholeNamesAndEarlierVersions) {
  const Incompatibility old_mpi{.module = "openmpi", .below = "4.0"};
  for (const char* module : {"openmpi/3.1.4", "mpi/OpenMPI/1.10", "openmpi/3"}) {
    EXPECT_TRUE(old_mpi.concerns(module)) << module;
  }
  for (const char* module : {"openmpi/4.0.2", "openmpi/4.0", "openmpi/4", "openmpi/10.1", "openmpi", "openmpi2/3.0"}) {
    EXPECT_FALSE(old_mpi.concerns(module)) << module;
  }
  EXPECT_TRUE(Incompatibility{.module = "intel/18.0.1"}.concerns("intel/18.0.1"));
  EXPECT_FALSE(Incompatibility{.module = "intel/18.0.1"}.concerns("intel/18.0.10"));
}

TEST(People, IncludeUsersAndMembersOfGroups) {
  const People people{{"amy", "@physics"}};
  EXPECT_TRUE(people.include({.name = "amy"}));
  EXPECT_TRUE(people.include({.name = "bob", .groups = {"physics"}}));
  EXPECT_FALSE(people.include({.name = "physics", .groups = {"amy"}}));
}

TEST(SiteChanges, AreALineEachWithNodesGrouped) {
  const Site before = must(parse_site("nodes = { names = 'n[1-4]' }\nfairshare.shares = { bob = 1000 }"));
  const Site after =
      must(parse_site("nodes = { names = 'n[2-5]', trusted = true }\nfairshare.shares = { amy = 1, bob = 0 }"));
  EXPECT_THAT(describe_changes(before, after),
              ElementsAre("fairshare.shares.amy: (none) -> 1", "fairshare.shares.bob: 1000 -> 0",
                          "nodes.n[2-4].trusted: false -> true", "nodes.n5: added", "nodes.n1: removed"));
  EXPECT_TRUE(describe_changes(after, after).empty());
}

}  // namespace
}  // namespace allot

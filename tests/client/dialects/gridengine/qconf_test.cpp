#include <random>

#include <gmock/gmock.h>

#include "client/dialects/gridengine/qconf/settings.h"
#include "client/dialects/gridengine/qconf/share_tree.h"
#include "client/dialects/gridengine/qconf/site_text.h"
#include "client/dialects/gridengine/qconf/users_and_projects.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot::gridengine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class T>
std::string complaint_of(const Result<T>& result) {
  return result ? "accepted" : result.error().line();
}

// "0 Root 0 1 1,2;1 amy 0 5 NONE" as a file.
std::string tree_file(std::string_view nodes) {
  std::string text;
  for (const std::string& node : split(nodes, ';')) {
    const Words field = words(node);
    text += fmt::format("id={}\nname={}\ntype={}\nshares={}\nchildnodes={}\n", field[0], field[1], field[2], field[3],
                        field[4]);
  }
  return text;
}

std::string user_file(std::string_view name, std::string_view project = "NONE") {
  return fmt::format("name {}\noticket 0\nfshare 0\ndelete_time 0\ndefault_project {}\n", name, project);
}

struct QconfTest : testing::Test {
  Result<std::string> add(Entity entity, const std::string& text) {
    return store_entity(site, entity, Change::add, text, warnings);
  }

  Site site = parse_site("[fairshare.shares]\namy = 4\nbob = 1\n").value();
  Words warnings;
};

TEST_F(QconfTest, UserFilesAsPeopleSaveThem) {
  EXPECT_EQ(
      add(Entity::user,
          "\xef\xbb\xbf# new\r\n\r\nFSHARE\t100\r\n name  john \r\noticket 0\r\ndelete_time 0\r\ndefault_project none"),
      "john");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("fshare")));
  EXPECT_EQ(entity_text(site, Entity::user, "john"),
            "name john\noticket 0\nfshare 100\ndelete_time 0\ndefault_project NONE\n");
  EXPECT_THAT(names_of(site, Entity::user), ElementsAre("amy", "bob", "john"));
}

TEST_F(QconfTest, BadUserFiles) {
  ASSERT_TRUE(add(Entity::user, user_file("john")));
  EXPECT_EQ(complaint_of(add(Entity::user, user_file("john"))), "user \"john\" already exists");
  EXPECT_THAT(complaint_of(add(Entity::user, "name x\n")), HasSubstr("oticket"));
  EXPECT_THAT(complaint_of(add(Entity::user, user_file("x") + "colour red\n")), HasSubstr("line 6: colour"));
  EXPECT_THAT(complaint_of(add(Entity::user, user_file("a/b"))), HasSubstr("cannot be a name"));
  EXPECT_THAT(complaint_of(add(Entity::user, user_file("x", "physics"))), HasSubstr("physics"));
  EXPECT_THAT(complaint_of(remove_entity(site, Entity::user, "amy")), HasSubstr("still referenced"));
}

TEST_F(QconfTest, TreeIsRenumberedAndWhoeverLeavesItStaysKnown) {
  ASSERT_TRUE(load_share_tree(site, tree_file("7 amy 0 4500 NONE;5 Root 0 1 9,2;9 lab 0 2 7;2 default 0 0 NONE")));
  EXPECT_EQ(share_tree_file(site), tree_file("0 Root 0 1 1,3;1 lab 1 2 2;2 amy 0 4500 NONE;3 default 0 0 NONE"));
  EXPECT_EQ(site.fairshare.shares.back().path, "*");
  EXPECT_TRUE(load_share_tree(site, tree_file("0 Root 0 1 1;1 bob 0 1 NONE")));
}

TEST_F(QconfTest, BadTreesChangeNothing) {
  const Site before = site;
  for (const auto& [text, word] : {std::pair{tree_file("0 Root 0 1 1;1 x 0 1 NONE"), "unknown user/project \"x\""},
                                   {tree_file("0 Root 0 1 1,2;1 amy 0 1 NONE"), "not defined"},
                                   {tree_file("0 Root 0 1 1;1 a 0 1 2;2 b 0 1 1"), "twice"},
                                   {tree_file("0 Root 0 1 0"), "no root"},
                                   {tree_file("0 Root 0 1 1;1 amy 0 1 NONE;2 bob 0 1 NONE"), "not under the root"},
                                   {tree_file("0 Root 0 1 1,2;1 amy 0 1 NONE;2 amy 0 1 NONE"), "twice"},
                                   {tree_file("0 Root 0 1 1;1 amy 0 -1 NONE"), "line 9: shares"},
                                   {"id=0\nname=Root\nshares=1\nchildnodes=NONE\n", "type"},
                                   {"", "no root"}}) {
    EXPECT_THAT(complaint_of(load_share_tree(site, text)), HasSubstr(word));
    EXPECT_TRUE(site == before) << text;
  }
}

TEST_F(QconfTest, DefaultProjectCountsWhileItIsInTheTree) {
  ASSERT_TRUE(add(Entity::project, "name physics\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n"));
  ASSERT_TRUE(add(Entity::user, user_file("john", "physics")));
  EXPECT_THAT(site.fairshare.default_accounts, IsEmpty());

  ASSERT_TRUE(set_node(site, "/physics", "3", true));
  EXPECT_EQ(share_tree_outline(site), "Root=1\n   amy=4\n   bob=1\n   physics=3\n      default=1\n");
  EXPECT_EQ(site.fairshare.default_accounts, (Labels{{"john", "physics"}}));

  ASSERT_TRUE(remove_node(site, "/physics/default"));
  EXPECT_THAT(site.fairshare.default_accounts, IsEmpty());
  EXPECT_EQ(entity_text(site, Entity::user, "john"), user_file("john", "physics"));
}

TEST_F(QconfTest, SettingsComeBackUnchangedAndQuietly) {
  const Site before = site;
  for (const Configuration configuration : {Configuration::scheduler, Configuration::global}) {
    ASSERT_TRUE(load_configuration(site, configuration, configuration_text(site, configuration), warnings));
  }
  EXPECT_TRUE(site == before);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(lines_of(configuration_text(site, Configuration::scheduler)).size(), 35);
}

TEST_F(QconfTest, SettingsAreHonouredWarnedOfOrRefused) {
  ASSERT_TRUE(load_configuration(
      site, Configuration::scheduler,
      "halftime 672\nweight_tickets_share 99\nweight_user 1\nusage_weight_list cpu=1,\\\n mem=0.5", warnings));
  EXPECT_EQ(site.fairshare.half_life, std::chrono::days{28});
  EXPECT_EQ(site.fairshare.weights.memory, 0.5);
  EXPECT_THAT(warnings, ElementsAre("kept, but of no effect here: weight_user"));
  for (const auto& [text, word] : {std::pair{"halftime 672", "-msconf"},
                                   {"xuser_lists bob", "no shares"},
                                   {"prolog /x", "root@"},
                                   {"max_ujobs 1", "max_u_jobs"}}) {
    EXPECT_THAT(complaint_of(load_configuration(site, Configuration::global, text, warnings)), HasSubstr(word));
  }
}

TEST(SiteText, KeepsCommentsAndLayout) {
  const std::string text =
      "# ours\nname = 'lab'\n\n[FairShare]\nHalf_Life  = \"7d\"  # a week\n\n[FairShare.shares]\n"
      "amy = 4_000   # pays most\n# on leave\nbob = 1\njohn = 1\n\n# the nodes\n[[nodes]]\nnames = \"n1\"\n";
  Site site = parse_site(text).value();
  site.fairshare.half_life = std::chrono::days{28};
  site.fairshare.shares = {{"amy", 4000}, {"bob", 0}, {"a.b", 2}};
  site.max_queued_per_user = 5;
  site.labels["x"] = "\"y\"";
  EXPECT_EQ(rewrite_site(text, site).value_or(""),
            "# ours\nname = 'lab'\nmax_queued_per_user = 5\n\n[FairShare]\nHalf_Life  = \"28d\"  # a "
            "week\n\n[FairShare.shares]\n"
            "amy = 4_000   # pays most\n# on leave\nbob = 0\n\"a.b\" = 2\n\n# the nodes\n[[nodes]]\nnames = \"n1\"\n"
            "\n[labels]\nx = \"\\\"y\\\"\"\n");
}

// rewrite_site() checks that its text parses to what was wanted, so success is the property.
TEST(SiteText, TakesRandomChangesInEveryLayout) {
  const std::string with_traps =
      "admins = [ # [x]\n 'a]', \"b\\\"\",\n]\n[hooks]\nhealth = '''\n[fairshare]\nhalf_life = 1''''\n"
      "[[nodes]]\nnames = 'n1'\nhardware = { cpus = 1, memory = '1G' }\n";
  std::mt19937 random{1};
  for (std::string text :
       Words{"", "\xef\xbb\xbf[fairshare.shares]\r\namy = 1\r\n'lab/bob' = 2",
             "fairshare.half_life = '1d'\nfairshare.shares.amy = 1\n",
             "fairshare = { shares = { amy = 1, lab = { shares = 2, bob = 3 } }, weights = {} } # all\n",
             "[fairshare]\nshares = {\"\\u0061my\"=1,lab.bob=2}\nweights.cpus = 2\n",
             "[fairshare.shares.lab]\nbob = 1\n[fairshare.shares.lab.deep]\nshares = 4\njohn = 1\n", with_traps}) {
    for (int round = 0; round < 30; ++round) {
      Site site = parse_site(text).value();
      site.fairshare.shares.clear();
      for (const char* path : {"amy", "lab", "lab/bob", "lab/*", "lab/deep", "lab/deep/john", "shares"}) {
        const std::string parent = std::string_view{path}.contains('/') ? parent_of(path) : "";
        if (random() % 4 != 0 &&
            (parent.empty() || std::ranges::count(site.fairshare.shares, parent, &ShareEntry::path) > 0)) {
          site.fairshare.shares.push_back({path, static_cast<double>(random() % 3)});
        }
      }
      site.fairshare.half_life = std::chrono::hours{random() % 3};
      site.fairshare.weights.memory = static_cast<double>(random() % 2);
      site.hooks.prolog = random() % 2 == 0 ? "" : "a\n\"b\\";
      site.labels = random() % 2 == 0 ? Labels{} : Labels{{"a.b", ""}};
      const Result<std::string> changed = rewrite_site(text, site);
      ASSERT_TRUE(changed) << changed.error().line() << "\n" << text << share_tree_outline(site);
      text = *changed;
    }
  }
}

}  // namespace
}  // namespace allot::gridengine

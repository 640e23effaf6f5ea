#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "client/dialects/dialect.h"
#include "client/program/dispatch.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::vector<CommandEntry> every_command() {
  std::vector<CommandEntry> all;
  for (const CommandGroup& group : native_commands()) {
    all.insert(all.end(), group.commands.begin(), group.commands.end());
  }
  for (const Dialect* dialect : all_dialects()) {
    all.insert(all.end(), dialect->commands.begin(), dialect->commands.end());
  }
  return all;
}

TEST(OptionTables, EveryOptionIsActedOnKeptOrSpokenOf) {
  for (const CommandEntry& entry : every_command()) {
    const Usage usage = entry.make()->usage();
    for (const Option& option : usage.options) {
      SCOPED_TRACE(fmt::format("{} {}", entry.name, option.names));
      EXPECT_FALSE(option.help.empty());
      EXPECT_EQ(option.disposition == Disposition::honoured, static_cast<bool>(option.handler));
      if (!option.label.empty()) {
        EXPECT_TRUE(usage.reads_directives) << "only a command that applies its own options gets to see their labels";
      }
    }
  }
}

TEST(OptionTables, NoNameHidesAnother) {
  for (const CommandEntry& entry : every_command()) {
    std::set<std::string> seen;
    for (const Option& option : entry.make()->usage().options) {
      for (const std::string& name : words(option.names)) {
        EXPECT_TRUE(name.starts_with('-') && seen.insert(name).second) << entry.name << " " << name;
      }
    }
  }
}

TEST(OptionTables, EveryNativeCommandHasAnExample) {
  for (const CommandGroup& group : native_commands()) {
    for (const CommandEntry& entry : group.commands) {
      EXPECT_TRUE(entry.summary.empty() || !entry.make()->usage().examples.empty()) << entry.name;
    }
  }
}

}  // namespace
}  // namespace allot

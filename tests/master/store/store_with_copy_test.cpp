#include "master/store/store_with_copy.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "common/system/files.h"
#include "master/store/replace.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

class StoreAndCopy : public testing::Test {
 public:
  // The store holds "old", and its copy "new".
  [[nodiscard]] StoreWithCopy filled() const {
    StoreWithCopy stores = StoreWithCopy::open(state).value();
    stores.store().put(Table::jobs, "key", "old");
    stores.store().commit();
    stores.begin_copy();
    stores.copy().put(Table::jobs, "key", "new");
    stores.copy().commit();
    return stores;
  }
  static std::optional<std::string> value_in(const std::string& directory) {
    return StoreWithCopy::open(directory).value().store().get(Table::jobs, "key");
  }

  TemporaryDirectory folder;
  std::string state = folder.path() + "/state";
};

TEST_F(StoreAndCopy, ACopyThatWasNotInstalledIsGoneAfterACrash) {
  std::ignore = filled();
  EXPECT_EQ(value_in(state), "old");
  EXPECT_THAT(list_directory(state), testing::ElementsAre("committed", "format", "store"));
}

TEST_F(StoreAndCopy, TheOldStoreIsKeptOnlyIfAskedFor) {
  EXPECT_EQ(filled().install_copy(false), "");
  EXPECT_EQ(value_in(state), "new");
  EXPECT_THAT(list_directory(state), testing::ElementsAre("committed", "format", "store"));

  const std::string kept = filled().install_copy(true);
  EXPECT_EQ(value_in(kept), "old");
}

TEST_F(StoreAndCopy, AnInstallationThatIsCutShortAnywhereIsFinishedAtTheNextStart) {
  const std::array names{"/format", "/committed", "/store"};
  for (std::size_t steps = 0; steps <= names.size() + 1; ++steps) {
    std::ignore = filled();
    std::filesystem::rename(state + "/copying", state + "/copied");
    if (steps > 0) {
      set_aside(state).value();
    }
    for (std::size_t moved = 0; moved + 1 < steps; ++moved) {
      std::filesystem::rename(state + "/copied" + names.at(moved), state + names.at(moved));
    }
    EXPECT_EQ(value_in(state), "new") << "after " << steps << " steps";
  }
}

}  // namespace
}  // namespace allot

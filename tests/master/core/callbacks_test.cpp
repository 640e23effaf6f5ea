#include "master/core/clients/callbacks.h"

#include <gmock/gmock.h>

namespace allot {
namespace {

TEST(Callbacks, CallsThoseInRangeOnceAndInOrder) {
  Callbacks<int> callbacks;
  std::vector<int> called;
  std::vector<Callbacks<int>::Handle> handles;
  for (const int key : {3, 1, 4, 2}) {
    handles.push_back(callbacks.add(key, [&called, key] { called.push_back(key); }));
  }
  callbacks.call(2, 3);
  callbacks.call(2, 3);
  EXPECT_THAT(called, testing::ElementsAre(2, 3));
  EXPECT_EQ(callbacks.first_key(), 1);
  handles.clear();
  EXPECT_EQ(callbacks.first_key(), std::nullopt);
}

TEST(Callbacks, AFunctionMayCancelAnotherAndReplaceItself) {
  Callbacks<int> callbacks;
  std::vector<std::string> called;
  Callbacks<int>::Handle first;
  Callbacks<int>::Handle second;
  first = callbacks.add(1, [&] {
    second = {};
    first = callbacks.add(1, [&] { called.emplace_back("replacement"); });
    called.emplace_back("first");
  });
  second = callbacks.add(1, [&] { called.emplace_back("second"); });
  callbacks.call(1, 1);
  EXPECT_THAT(called, testing::ElementsAre("first"));
  callbacks.call(1, 1);
  EXPECT_THAT(called, testing::ElementsAre("first", "replacement"));
}

}  // namespace
}  // namespace allot

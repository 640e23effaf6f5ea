// A program with a fault for each sanitizer, to show that their reports reach the tests.

#include <climits>
#include <memory>
#include <string_view>
#include <thread>

int main(int count, char** arguments) {
  const std::string_view fault = arguments[count - 1];
  auto number = std::make_unique<int>(count);
  int* alias = number.get();
  if (fault == "address") {
    number.reset();
  } else if (fault == "undefined") {
    *alias += INT_MAX;
  } else if (fault == "thread") {
    const std::jthread other{[alias] { ++*alias; }};
    ++*alias;
  }
  return *alias == 0 ? 1 : 0;  // NOLINT(clang-analyzer-cplusplus.NewDelete): that is the fault
}

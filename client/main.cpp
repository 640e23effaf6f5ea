#include <sys/auxv.h>

#include <string>
#include <vector>

#include "client/program/dispatch.h"
#include "common/system/fd.h"

int main(int argc, char** argv) {
  allot::open_standard_streams();
  if (argc < 1) {
    return 2;
  }
  // argv[0] lacks the folder when the command was found through PATH; the kernel kept the whole path.
  const auto* executed = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  return allot::dispatch(argv[0], executed, std::vector<std::string>(argv + 1, argv + argc));
}

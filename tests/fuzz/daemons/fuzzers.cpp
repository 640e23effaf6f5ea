#include "tests/fuzz/daemons/fuzzers.h"

namespace allot::fuzz {

std::vector<Fuzzer> fuzzers() {
  return {{"bytes", byte_parsers}, {"master", master_parsers}, {"worker", worker_parsers}};
}

}  // namespace allot::fuzz

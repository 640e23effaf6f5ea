#include "tests/fuzz/client/fuzzers.h"

namespace allot::fuzz {

std::vector<Fuzzer> fuzzers() {
  return {{"values", value_parsers},
          {"files", file_parsers},
          {"scripts", script_parsers},
          {"options", option_parsers},
          {"bodies", body_parsers}};
}

}  // namespace allot::fuzz

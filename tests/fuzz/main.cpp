// What libFuzzer calls. scripts/fuzz shows how the programs are used.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "common/system/files.h"
#include "common/system/host.h"
#include "tests/fuzz/engine/fuzz.h"

namespace {

using namespace allot;

fuzz::Parsers chosen;

void write_samples(const std::string& directory) {
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    for (std::size_t number = 0; const std::string& sample : chosen[index].samples) {
      replace_file(fmt::format("{}/{}-{}", directory, index, number++), static_cast<char>(index) + sample, 0644)
          .value();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto all = fuzz::fuzzers();
  const auto found = std::ranges::find(all, environment_variable("ALLOT_FUZZER").value_or(""), &fuzz::Fuzzer::name);
  if (found == all.end()) {
    std::ranges::for_each(all, [](const fuzz::Fuzzer& fuzzer) { fmt::print("{}\n", fuzzer.name); });
    std::exit(0);
  }
  chosen = found->parsers();
  if (const auto directory = environment_variable("ALLOT_FUZZ_SAMPLES")) {
    write_samples(*directory);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) {
    chosen[data[0] % chosen.size()].accepts({reinterpret_cast<const char*>(data) + 1, size - 1});
  }
  return 0;
}

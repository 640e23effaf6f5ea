// Keeps the fuzzers in working order where libFuzzer is not built.

#include <gmock/gmock.h>

#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "tests/common/seeded_random.h"
#include "tests/fuzz/engine/fuzz.h"

namespace allot::fuzz {
namespace {

void try_samples(const Parser& parser, SeededRandom& rng) {
  EXPECT_THAT(parser.samples, testing::Not(testing::IsEmpty())) << parser.name;
  for (std::string sample : parser.samples) {
    EXPECT_TRUE(parser.accepts(sample)) << parser.name << ": " << printable(sample);
    if (!sample.empty()) {
      sample[rng.below(sample.size())] = static_cast<char>(rng.below(256));
      parser.accepts(sample);
      parser.accepts(sample.substr(0, rng.below(sample.size())));
    }
  }
}

TEST(Fuzzers, AcceptTheirSamplesAndSurviveDamagedOnes) {
  SeededRandom rng{1};
  for (const Fuzzer& fuzzer : fuzzers()) {
    const Parsers parsers = fuzzer.parsers();
    EXPECT_LE(parsers.size(), 256) << "one byte must pick a parser of " << fuzzer.name;
    for (const Parser& parser : parsers) {
      try_samples(parser, rng);
    }
  }
}

TEST(Fuzzers, OpenNoFileAndRunNoCommandThatTheirInputNames) {
  EXPECT_TRUE(read_file("README.md"));
  const Confinement confinement;
  EXPECT_FALSE(read_file("README.md"));
  EXPECT_FALSE(Process::start({.arguments = {"true"}}));
}

}  // namespace
}  // namespace allot::fuzz

// cases.jsonl has a script a line, with what it asks for. The expectations are model-labelled; "checked" names the
// real Slurm that confirmed one.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "client/commands/jobs/describe.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "tests/client/dialects/slurm/translation.h"

namespace allot::slurm {
namespace {

// The script as different editors and hands would have saved it.
Words spellings_of(const std::string& script) {
  std::string spaced;
  for (const std::string& line : split(script, '\n')) {
    spaced += line.starts_with("#SBATCH ") ? "#SBATCH \t " + line.substr(8) + " \t\n\n" : line + '\n';
  }
  const std::string windows = join(split(script, '\n'), "\r\n");
  return {script, windows, "\xef\xbb\xbf" + script, "\xef\xbb\xbf" + windows, spaced};
}

void check_case(const std::string& script, const nlohmann::json& expected) {
  if (expected.contains("error")) {
    EXPECT_THAT(refusal_of("", script), testing::HasSubstr(expected["error"].get<std::string>()));
    return;
  }
  const auto asked = nlohmann::json::parse(request_json(translation_of("", script).submission).text());
  for (const auto& [key, value] : expected.items()) {
    EXPECT_EQ(asked.at(key), value) << key;
  }
}

TEST(SlurmCases, EachScriptAsksForWhatItMeans) {
  const Words lines = words(read_file("tests/client/dialects/slurm/cases.jsonl").value_or(""), "\n");
  ASSERT_FALSE(lines.empty());
  for (const std::string& line : lines) {
    const auto sample = nlohmann::json::parse(line);
    for (const std::string& script : spellings_of(sample["script"])) {
      SCOPED_TRACE(printable(script));
      check_case(script, sample["expect"]);
    }
  }
}

}  // namespace
}  // namespace allot::slurm

#include "client/library/script.h"

#include <gmock/gmock.h>

namespace allot {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

TEST(Script, AsWindowsSavesItIsTheSameAsAClean) {
  EXPECT_EQ(normalise_script("\xef\xbb\xbf#!/bin/sh\r\necho a\rb\nls\r"), "#!/bin/sh\necho a\rb\nls");
}

TEST(Script, LinesMayEndInABareCr) {
  EXPECT_EQ(normalise_script("#!/bin/sh\r#ALLOT --hold\rls\r"), "#!/bin/sh\n#ALLOT --hold\nls\n");
  EXPECT_EQ(normalise_script("#!/bin/sh\rls\n"), "#!/bin/sh\nls\n");
  EXPECT_EQ(normalise_script("ls\r\n"), "ls\n");
  EXPECT_EQ(normalise_script(""), "");
}

TEST(Script, DataAfterTheTextIsUntouched) {
  const std::string data = "\x1f\x8b\r\n\0\r\n"s;
  EXPECT_EQ(normalise_script("#!/bin/sh\r\nexit\r\n" + data), "#!/bin/sh\nexit\n" + data);
  const std::string archive = "#!/bin/sh\nexit\nname\r\n" + data;
  EXPECT_EQ(normalise_script(archive), archive);
}

TEST(Script, AProgramIsNotOne) {
  EXPECT_THAT(read_script("/bin/true").error().line(), testing::HasSubstr("allot submit -- /bin/true"));
}

TEST(Script, EndlessInputIsRefused) { EXPECT_FALSE(read_script("/dev/zero")); }

TEST(Modules, ComeFromTheEnvironmentAndTheScript) {
  EXPECT_THAT(
      modules_of("gcc/12:a", "module load b 'c/1' \\\n  d # e\nif x; then module -q add f 2>/dev/null; fi\nml g\n"),
      ElementsAre("a", "b", "c/1", "d", "f", "g", "gcc/12"));
}

TEST(Modules, OnlyCommandsCount) {
  EXPECT_THAT(modules_of("", "# module load a\necho module load b\nmodule avail c\nml list\nhtml d\n"), ElementsAre());
}

TEST(Modules, TheScriptCanReplaceInheritedOnes) {
  EXPECT_THAT(modules_of("openmpi/3.0:x", "module load openmpi/4.0.2"), ElementsAre("openmpi/4.0.2", "x"));
  EXPECT_THAT(modules_of("openmpi/3.0:x", "module purge && module load y"), ElementsAre("y"));
  EXPECT_THAT(modules_of("a/1:b/1:c/1", "module unload a\nml -b\nmodule swap c d"), ElementsAre("d"));
}

}  // namespace
}  // namespace allot

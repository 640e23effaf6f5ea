#include "common/text/program_name.h"

#include <gtest/gtest.h>

namespace allot {
namespace {

TEST(ProgramName, AJobIsNamedAfterItsProgramAlone) {
  for (const char* command : {"train", "/opt/bin/train --key /a/secret", " train;echo secret", "train<secret",
                              "KEY=secret B=/a/secret $HOME/train", "KEY=secret; ./train", "/data/k=v/train"}) {
    EXPECT_EQ(job_name_for(command), "train") << command;
  }
}

TEST(ProgramName, WhatOnlyAShellCanSplitGivesNoName) {
  for (const char* command : {"", "KEY=secret", "KEY='a secret' train", "KEY=a\\ secret train", "(train secret)",
                              "KEY=$(echo secret) train", "KEY=${A:- secret} train", "#secret\ntrain", "/"}) {
    EXPECT_EQ(job_name_for(command), "command") << command;
  }
}

TEST(ProgramName, AMessageLeavesOutWhatMayBeArguments) {
  EXPECT_EQ(without_arguments("/opt/bin/train"), "/opt/bin/train");
  EXPECT_EQ(without_arguments("mysql -psecret"), "mysql ...");
  EXPECT_EQ(without_arguments("KEY=secret"), "KEY=...");
}

}  // namespace
}  // namespace allot

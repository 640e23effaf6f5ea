#include <gmock/gmock.h>

#include "common/site/site.h"

namespace allot {
namespace {

std::string refusal_of_site(const std::string& text) {
  const Result<Site> site = parse_site(text);
  return site ? "" : site.error().line();
}

TEST(SiteTiers, AreChangedAndAddedTo) {
  const Site site = parse_site(
                        "[[tiers]]\nname = 'Spare'\ngrace = '2s'\n[[tiers]]\nname = 'class'\nrank = 5\n"
                        "[[limits]]\nusers = ['@guests']\ngpus = 0\n")
                        .value();
  EXPECT_THAT(describe_changes({}, site),
              testing::IsSupersetOf(
                  {"tiers.spare.grace: 30s -> 2s", "tiers.class.rank: (none) -> 5", "limits#1.gpus: (none) -> 0"}));
}

TEST(SiteTiers, WhatCouldNotHoldIsRefused) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal_of_site("[[tiers]]\nname = 'new'"), HasSubstr("needs a rank"));
  EXPECT_THAT(refusal_of_site("[[tiers]]\nname = 'spare'\nyields_by = 'never'"), HasSubstr("always yields"));
  EXPECT_THAT(refusal_of_site("[[tiers]]\nname = 'normal'\nusers = ['amy']"), HasSubstr("for everyone"));
  EXPECT_THAT(refusal_of_site("[[queues]]\nname = 'q'\ntier = 'low'"), HasSubstr("none of that name"));
  EXPECT_THAT(refusal_of_site("[[limits]]\nusers = ['amy']"), HasSubstr("needs one of"));
}

}  // namespace
}  // namespace allot

#pragma once

#include <string>

#include "master/core/fleet.h"

namespace allot {

struct Invitation {
  api::IssuedToken issued;
  std::string key;  // by which the fleet knows the token
};

// Makes a token that passes `grant` on, and opens the port that it leads to.
Result<Invitation> invite(const api::IssueToken& terms, const Grant& grant, Records& records, Fleet& fleet, Host& host,
                          Time now);

}  // namespace allot

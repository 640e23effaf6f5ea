#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/job.h"
#include "common/model/time.h"

// What this host knows: its clock, name, accounts and randomness.
namespace allot {

Time wall_clock();
// Without its domain.
std::string host_name();
// None if unset or empty.
std::optional<std::string> environment_variable(const char* name);

std::string random_bytes(std::size_t count);
std::uint64_t random_number();

struct Account {
  Uid uid{};
  Gid gid{};
  std::string name;
  std::string home;
  std::string shell;
};

std::optional<Account> find_account(Uid uid);
std::optional<Account> find_account(const std::string& name);
// Includes its primary group.
std::vector<Gid> groups_of(const Account& account);
User describe_user(Uid uid, Gid gid);
Uid own_uid();

}  // namespace allot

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

// The account database may be across the network. So each of these can hang, and has no place in a daemon's loop.
// Fault::unavailable means that it did not answer, and only Fault::not_found that there is no such account.
Result<Account> find_account(Uid uid);
Result<Account> find_account(const std::string& name);
// Includes its primary group. The system reports no failure here, so ask right after find_account() has succeeded.
std::vector<Gid> groups_of(const Account& account);
// One without an account is named by its number.
Result<User> describe_user(Uid uid, Gid gid);
// For a message: the number, if there is no name to be had.
std::string user_name(Uid uid);

Uid own_uid();

}  // namespace allot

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

// The time of day, except that it never jumps: once a process has read it, setting the system's clock does not move
// it. So the difference of two readings is the time that has passed, in suspension too.
Time wall_clock();
// How far the system's clock has been set ahead of wall_clock(); negative if back.
Duration clock_step();
// Moves wall_clock(), for a caller that has dropped or moved every time that it held.
void follow_clock_step(Duration step);
// By wall_clock().
Time time_of_boot();
// What `date` says now, for people to read.
inline Time system_time() { return wall_clock() + clock_step(); }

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

#pragma once

#include <string>
#include <vector>

#include "client/library/client.h"

namespace allot {

struct Booked {
  Window booking;
  std::vector<std::string> warnings;  // what it overlaps, and what will come of that
};

Result<Booked> book(Client& client, const Window& wanted);
Result<> remove_booking(Client& client, const std::string& name);

}  // namespace allot

#pragma once

#include <optional>

#include "common/system/fd.h"

// The gateway can make no connection. It asks the master for each, over a pair of sockets that keeps messages apart.
namespace allot {

enum class Destination : char { master = 'm', relay = 'r' };

struct Dialled {
  Destination destination = Destination::master;
  Fd socket;  // empty in a request, and in a refusal
};

// Neither blocks.
bool send_dialled(int line, const Dialled& message);
std::optional<Dialled> receive_dialled(int line);

}  // namespace allot

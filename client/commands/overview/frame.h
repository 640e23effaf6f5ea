#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/protocol/overview.h"

// What `allot top` draws.
namespace allot::top {

struct Picture {
  api::Overview overview;
  std::vector<JobView> running;
  std::vector<JobView> waiting;
  std::vector<JobView> ended;
  std::size_t most_listed = 0;  // a list that is longer is only the beginning
};

enum class Pane { all, nodes, shares, running, waiting, ended };

struct Canvas {
  std::size_t rows = 0;
  std::size_t columns = 0;
};

// Lines that fit the canvas, coloured if stdout is a terminal.
std::vector<std::string> draw(const Picture& picture, Pane pane, Canvas canvas);
// As much of a coloured line as fits.
std::string fitted(std::string_view line, std::size_t columns);

}  // namespace allot::top

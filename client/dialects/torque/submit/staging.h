#pragma once

#include <optional>
#include <string>

#include "common/model/launch.h"
#include "common/options/option.h"

namespace allot::torque {

// -W stagein and stageout: lists of ON_NODE@HOST:ON_HOST, where HOST can only be this one.
class Staging {
 public:
  Handler in();
  Handler out();

  // A relative path is from the home directory, at both ends. `variables` may stand in one.
  [[nodiscard]] std::optional<Transfer> transfer(const Labels& variables) const;

 private:
  struct Item {
    std::string on_node;
    std::string on_host;
  };

  static Handler add_to(std::vector<Item>& items);

  std::vector<Item> in_;
  std::vector<Item> out_;
};

}  // namespace allot::torque

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/options/command.h"
#include "common/model/launch.h"

namespace allot::slurm {

// The options of the pyxis plug-in, through which Slurm's scripts ask for containers.
class ContainerOptions {
 public:
  // They fill `container` in.
  [[nodiscard]] Options table(std::optional<Container>& container);
  // Applies --container-env, and checks what only all the options together show.
  Result<> adjust(Context& context, const std::optional<Container>& container) const;

 private:
  Words kept_variables_;
  std::string name_;
};

// What pyxis's variables say, where the options have been silent. With no image from either, they say nothing.
[[nodiscard]] std::vector<Given> container_options_from_environment(const std::optional<Container>& container);

}  // namespace allot::slurm

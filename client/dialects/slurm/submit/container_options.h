#pragma once

#include <optional>
#include <string>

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

}  // namespace allot::slurm

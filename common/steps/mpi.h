#pragma once

#include <string>

#include "common/model/resources.h"

namespace allot::steps {

// What leads Open MPI's and MPICH's mpirun to a job's nodes, by way of allot-rsh. `node_file` has a line for each
// task. Set them only where the user has not.
Labels mpirun_variables(const std::string& node_file);

}  // namespace allot::steps

#pragma once

#include <array>
#include <string>

#include "common/model/resources.h"

namespace allot::steps {

// Where Open MPI 4, Open MPI 5, MPICH and Intel MPI look for a file with a line for each slot.
inline constexpr std::array host_file_variables{"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile",
                                                "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"};

// What leads the mpirun of those to a job's nodes, by way of allot-rsh. `node_file` has a line for each
// task. Set them only where the user has not.
Labels mpirun_variables(const std::string& node_file);

}  // namespace allot::steps

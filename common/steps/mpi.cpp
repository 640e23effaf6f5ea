#include "common/steps/mpi.h"

#include "common/system/process.h"

namespace allot::steps {

Labels mpirun_variables(const std::string& node_file) {
  static const std::string agent = sibling_program("allot-rsh");
  return {
      {"OMPI_MCA_plm", "rsh"},   {"OMPI_MCA_plm_rsh_agent", agent}, {"OMPI_MCA_orte_default_hostfile", node_file},
      {"HYDRA_LAUNCHER", "rsh"}, {"HYDRA_LAUNCHER_EXEC", agent},    {"HYDRA_HOST_FILE", node_file},
  };
}

}  // namespace allot::steps

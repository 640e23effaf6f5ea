#include "common/steps/mpi.h"

#include "common/system/process.h"

namespace allot::steps {

Labels mpirun_variables(const std::string& node_file) {
  static const std::string agent = sibling_program("allot-rsh");
  return {
      {"OMPI_MCA_plm", "rsh"},
      {"OMPI_MCA_plm_rsh_agent", agent},
      {"OMPI_MCA_orte_default_hostfile", node_file},
      // It would take a node that the file names only once to offer all its cores.
      {"OMPI_MCA_orte_set_default_slots", "1"},
      // It would bind to the node's first cores, which may be another job's.
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      // allot-rsh passes the environment on, and leaves each node its own GPUs and TMPDIR, as Hydra would not.
      {"HYDRA_ENV", "none"},
      {"HYDRA_LAUNCHER", "rsh"},
      {"HYDRA_LAUNCHER_EXEC", agent},
      {"HYDRA_HOST_FILE", node_file},
  };
}

}  // namespace allot::steps

#include "common/steps/mpi.h"

#include "common/system/process.h"

namespace allot::steps {

Labels mpirun_variables(const std::string& node_file) {
  static const std::string agent = sibling_program("allot-rsh");
  Labels variables{
      {"OMPI_MCA_plm", "rsh"},
      {"OMPI_MCA_plm_rsh_agent", agent},
      {"PRTE_MCA_plm", "ssh"},
      {"PRTE_MCA_plm_ssh_agent", agent},
      // They would take a node that the file names only once to offer all its cores.
      {"OMPI_MCA_orte_set_default_slots", "1"},
      {"PRTE_MCA_prte_set_default_slots", "1"},
      // They would bind to the node's first cores, which may be another job's.
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
      // allot-rsh passes the environment on, and leaves each node its own GPUs and TMPDIR, as Hydra would not.
      {"HYDRA_ENV", "none"},
      {"HYDRA_LAUNCHER", "rsh"},
      {"HYDRA_LAUNCHER_EXEC", agent},
      {"I_MPI_HYDRA_ENV", "none"},
      {"I_MPI_HYDRA_BOOTSTRAP", "rsh"},
      {"I_MPI_HYDRA_BOOTSTRAP_EXEC", agent},
  };
  for (const char* name : host_file_variables) {
    variables[name] = node_file;
  }
  return variables;
}

}  // namespace allot::steps

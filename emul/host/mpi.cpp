#include "emul/host/mpi.hpp"

#include <cstdlib>
#include <filesystem>

#include "emul/verbs/sysfs.hpp"

namespace weft {

void prepare_mpi(const std::string& folder, const Topology& topology) {
  std::string hosts;
  for (NodeId host = 0; host < topology.machine_count(); ++host) hosts += topology.name(host) + "\n";
  write_small_file(folder + "/mpi-hosts", hosts);
  std::filesystem::create_symlink(std::filesystem::read_symlink("/proc/self/exe"), folder + "/weft-rsh");
}

std::map<std::string, std::string> mpi_defaults(const std::string& folder, bool over_loopback) {
  return {
      {"WEFT_RSH", folder + "/weft-rsh"},
      {"HYDRA_LAUNCHER", "rsh"},
      {"HYDRA_LAUNCHER_EXEC", folder + "/weft-rsh"},
      {"HYDRA_HOST_FILE", folder + "/mpi-hosts"},
      {"OMPI_MCA_plm_rsh_agent", folder + "/weft-rsh"},
      {"OMPI_MCA_orte_default_hostfile", folder + "/mpi-hosts"},
      {"OMPI_MCA_oob_tcp_if_include", over_loopback ? "lo" : "eth0"},
      {"OMPI_MCA_rmaps_base_mapping_policy", "node"},
      // Its files are named by host and process number, which are the same in other labs.
      {"OMPI_MCA_orte_tmpdir_base", folder},
      // Each host would bind its first rank to the same core.
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      // Open MPI 5 leaves starting its ranks to PRRTE.
      {"PRTE_MCA_plm_ssh_agent", folder + "/weft-rsh"},
      {"PRTE_MCA_prte_default_hostfile", folder + "/mpi-hosts"},
      // Given loopback by name it gives up. Given its subnet it warns, and uses the machine's own address.
      {"PRTE_MCA_prte_if_include", over_loopback ? "127.0.0.0/8" : "eth0"},
      {"PRTE_MCA_prte_tmpdir_base", folder},
      {"PRTE_MCA_rmaps_default_mapping_policy", "node"},
      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
      // In a user namespace, everyone is root.
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      // Debian turns UCX off, and Open MPI uses it only for mlx devices. It would fall back to TCP.
      {"OMPI_MCA_pml", "^cm"},
      {"OMPI_MCA_osc", "^pt2pt"},
      {"OMPI_MCA_pml_ucx_tls", "any"},
      {"OMPI_MCA_pml_ucx_devices", "any"}};
}

void allow_remote_ranks() {
  const char* launcher = std::getenv("OMPI_MCA_plm");
  if (launcher != nullptr && std::string_view(launcher) == "isolated") unsetenv("OMPI_MCA_plm");
}

}  // namespace weft

#pragma once

#include <map>
#include <string>

#include "control/topology/topology.hpp"

// Lets mpirun, started on one host, place its ranks on the others.
namespace weft {

/// Puts a list of the hosts into the lab's folder, and a stand-in for ssh.
void prepare_mpi(const std::string& folder, const Topology& topology);

/// Variables that point Open MPI and MPICH at those, and at the RDMA devices.
std::map<std::string, std::string> mpi_defaults(const std::string& folder, bool over_loopback);

/// Images for containers and CI often forbid Open MPI to start ranks on other machines. That is taken out of
/// this process's environment, or all ranks would run on one host.
void allow_remote_ranks();

}  // namespace weft

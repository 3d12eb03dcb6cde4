#include "emul/host/kernel_rxe.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

#include "dataplane/core/error.hpp"
#include "dataplane/core/random.hpp"
#include "dataplane/port/descriptor.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& reason) {
  throw MachineError("endpoint: rxe cannot work here: " + reason +
                     ". Use endpoint: rxe-vm, which runs the kernel's rdma_rxe in a small guest, or "
                     "endpoint: builtin, which needs nothing");
}

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

}  // namespace

void require_kernel_rxe() {
  utsname system{};
  uname(&system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  if (std::pair(major, std::strtol(rest + 1, nullptr, 10)) < std::pair(7L, 1L)) {
    refuse(
        fmt::format("rdma_rxe works in network namespaces from Linux 7.1, and this is {}", system.release));
  }
  if (!Descriptor(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA)))
    refuse("this kernel has no RDMA support, or it is not loaded (modprobe rdma_rxe)");
  if (geteuid() != 0) refuse("only root can add an rxe device");
}

void add_kernel_rxe(const Entrance& host, const std::string& root, const std::string& device) {
  const std::string name = fmt::format("rxe_{:08x}", Random(getpid(), root).next() >> 32);
  const std::string log = root + "/rdma.log";
  fs::create_directories(root + "/sys/class/infiniband");
  fs::create_directories(root + "/dev");
  const Descriptor said(checked(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "write " + log));
  Entrance plain = host;
  plain.preload.clear();
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(
      launch_on_host(
          plain, {{"rdma", "link", "add", name, "type", "rxe", "netdev", "eth0"}, said.get(), said.get()}),
      &status, 0));
  if (status != 0) refuse("'rdma link add' said: " + first_line(log));

  const fs::path verbs = "/sys/class/infiniband_verbs";
  std::error_code absent;
  for (const fs::path& real : fs::directory_iterator(verbs, absent)) {
    if (first_line(real / "ibdev") != name) continue;
    for (const fs::path& file : {verbs / "abi_version", real / "abi_version", real / "dev"})
      write_small_file(root + file.string(), first_line(file));
    write_small_file(root + (real / "ibdev").string(), device);
    fs::create_symlink("/sys/class/infiniband/" + name, fs::path(root) / "sys/class/infiniband" / device);
    fs::create_symlink("/dev/infiniband", root + "/dev/infiniband");
    return;
  }
  refuse("the device has no verbs interface (modprobe ib_uverbs)");
}

}  // namespace weft

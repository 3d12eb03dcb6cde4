#include "emul/verbs/verbs_host.hpp"

#include <spdlog/spdlog.h>
#include <sys/un.h>

#include "emul/verbs/process.hpp"

namespace weft {
namespace {

Descriptor listen_at(const std::string& path) {
  Descriptor listener(
      checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw MachineError(path + " is too long for a socket; set WEFT_RUNTIME_DIR to a shorter folder");
  path.copy(address.sun_path, path.size());
  checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind " + path);
  checked(listen(listener.get(), SOMAXCONN), "listen on " + path);
  return listener;
}

/// "mlx5_0" and 1 give "mlx5_1".
std::string counted_on(const std::string& name, std::size_t steps) {
  const std::size_t digits =
      std::max(name.find_last_not_of("0123456789") + 1, name.size() - std::min<std::size_t>(name.size(), 6));
  if (steps == 0) return name;
  return name.substr(0, digits) +
         std::to_string(steps + (digits < name.size() ? std::stoul(name.substr(digits)) : 0));
}

}  // namespace

VerbsHost::VerbsHost(Fabric& fabric, NodeId host, Reactor& reactor, const std::string& root,
                     const HostTraits& traits)
    : fabric_(fabric), reactor_(reactor), traits_(traits), ports_(fabric.nic(host).clock()), files_(root) {
  const std::string& first_name = fabric.nic(host).config().device;
  for (const NodeId nic : fabric.topology().nics_of(host)) {
    const std::string& own_name = fabric.nic(nic).config().device;
    const std::size_t index = devices_.size();
    devices_.push_back(
        std::make_unique<Device>(fabric, nic, own_name == first_name ? counted_on(own_name, index) : own_name,
                                 traits.own_network ? fmt::format("eth{}", index) : "lo", ports_));
    files_.add(*devices_.back(), index);
  }
  listener_ = listen_at(root + channel::socket_name);
  refresher_ = listen_at(root + channel::refresh_socket_name);
  watches_ = {reactor.watch(listener_.get(), [this] { accept_process(); }),
              reactor.watch(refresher_.get(), [this] { refresh_files(); })};
}

VerbsHost::~VerbsHost() { ports_.clear(); }

Device* VerbsHost::device_with(Gid gid) const {
  const auto found = std::find_if(devices_.begin(), devices_.end(),
                                  [gid](const auto& device) { return device->index_of(gid); });
  return found != devices_.end() ? found->get() : nullptr;
}

void VerbsHost::accept_process() {
  Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!connection || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  try {
    processes_.push_back(std::make_unique<Process>(*this, std::move(connection), peer.pid));
    spdlog::debug("{}: process {} opened the device", node().name(), peer.pid);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", node().name(), error.what());
  }
}

// The caller waits for its connection to be closed.
void VerbsHost::refresh_files() {
  const Descriptor caller(accept4(refresher_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  try {
    for (const std::unique_ptr<Device>& device : devices_) files_.refresh(*device);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", node().name(), error.what());
  }
}

void VerbsHost::serve() {
  std::erase_if(processes_, [](const std::unique_ptr<Process>& process) { return process->ended(); });
  for (const std::unique_ptr<Process>& process : processes_) process->serve_page();
}

void VerbsHost::hold_sends(bool held) {
  sends_held_ = held;
  for (const std::unique_ptr<Process>& process : processes_) process->ring_all();
}

}  // namespace weft

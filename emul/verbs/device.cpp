#include "emul/verbs/device.hpp"

#include <spdlog/spdlog.h>
#include <sys/un.h>

#include <bit>

#include "emul/verbs/process.hpp"
#include "emul/verbs/sysfs.hpp"

namespace weft {
namespace {

struct LinkShape {
  double gbps;
  std::uint8_t width;  // the codes of ibv_port_attr
  std::uint8_t speed;
};

/// The fastest way to describe a port that is no faster than it is.
LinkShape shape_for(Rate rate) {
  constexpr auto shapes = std::to_array<LinkShape>({{800, 4, 128},
                                                    {400, 2, 128},
                                                    {200, 2, 64},
                                                    {100, 2, 32},
                                                    {56, 2, 16},
                                                    {50, 1, 64},
                                                    {40, 2, 8},
                                                    {25, 1, 32},
                                                    {10, 1, 8},
                                                    {2.5, 1, 1}});
  return *std::find_if(shapes.begin(), shapes.end() - 1,
                       [rate](const LinkShape& shape) { return shape.gbps <= rate.gbps(); });
}

}  // namespace

Device::Device(Nic& nic, Reactor& reactor, const std::string& root, std::uint64_t tsc_khz)
    : nic_(nic),
      reactor_(reactor),
      tsc_khz_(tsc_khz),
      listener_(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket")) {
  write_sysfs(*this, root);
  const std::string path = root + channel::socket_name;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw MachineError(path + " is too long for a socket; set WEFT_RUNTIME_DIR to a shorter folder");
  path.copy(address.sun_path, path.size());
  checked(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind " + path);
  checked(listen(listener_.get(), SOMAXCONN), "listen on " + path);
  watch_ = reactor.watch(listener_.get(), [this] { accept_process(); });
}

Device::~Device() = default;

void Device::accept_process() {
  Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!connection || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  try {
    processes_.push_back(std::make_unique<Process>(*this, std::move(connection), peer.pid));
    spdlog::debug("{}: process {} opened the device", nic_.name(), peer.pid);
  } catch (const MachineError& error) {
    spdlog::warn("{}: {}", nic_.name(), error.what());
  }
}

void Device::serve() {
  std::erase_if(processes_, [](const std::unique_ptr<Process>& process) { return process->ended(); });
  for (const std::unique_ptr<Process>& process : processes_) process->serve_page();
}

void Device::hold_sends(bool held) {
  sends_held_ = held;
  for (const std::unique_ptr<Process>& process : processes_) process->ring_all();
}

std::uint32_t Device::new_qp_number(std::uint32_t slot) {
  // Numbers up to 16 are special on real devices. The upper half of the space is built-in traffic's.
  constexpr std::uint32_t first = 17;
  constexpr std::uint32_t per_slot = 1031;  // a prime, so that slots differ in the low bits that are hashed
  constexpr std::uint32_t span = 1U << 22;
  return nic_.free_qp_number(first + (slot * per_slot + qps_made_[slot % span]++) % span);
}

// The MAC address, widened as for an IPv6 interface identifier.
std::uint64_t Device::guid() const {
  const auto mac = static_cast<std::uint64_t>(nic_.mac());
  return ((mac >> 24 << 40) | 0xFFFEULL << 24 | (mac & 0xFF'FFFF)) ^ 0x02ULL << 56;
}

ibv_mtu Device::active_mtu() const {
  const auto steps = static_cast<int>(std::bit_width(static_cast<std::uint32_t>(nic_.config().mtu / 256)));
  return static_cast<ibv_mtu>(std::clamp<int>(steps, IBV_MTU_256, IBV_MTU_4096));
}

ib_uverbs_query_device_resp Device::attributes() const {
  return {.node_guid = htobe64(guid()),
          .sys_image_guid = htobe64(guid()),
          .max_mr_size = UINT64_MAX,
          .page_size_cap = 0xFFFF'F000,
          .vendor_id = 0xFF'FFFF,
          .max_qp = channel::max_queue_pairs,
          .max_qp_wr = limits::work_requests,
          .device_cap_flags = IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_SRQ_RESIZE |
                              IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B,
          .max_sge = limits::segments,
          .max_sge_rd = limits::segments,
          .max_cq = limits::objects,
          .max_cqe = limits::completions,
          .max_mr = limits::objects,
          .max_pd = limits::objects,
          .max_qp_rd_atom = QpAttributes::max_reads,
          .max_res_rd_atom = QpAttributes::max_reads * channel::max_queue_pairs,
          .max_qp_init_rd_atom = QpAttributes::max_reads,
          .atomic_cap = IBV_ATOMIC_HCA,
          .max_mw = limits::objects,
          .max_ah = limits::objects,
          .max_srq = limits::objects,
          .max_srq_wr = limits::work_requests,
          .max_srq_sge = limits::segments,
          .max_pkeys = 1,
          .local_ca_ack_delay = 15,
          .phys_port_cnt = 1};
}

ib_uverbs_query_port_resp Device::port_attributes() const {
  constexpr std::uint8_t link_up = 5;
  constexpr std::uint8_t disabled = 3;
  const Port& port = nic_.port(0);
  const LinkShape shape = shape_for(port.link().rate);
  return {.port_cap_flags = IBV_PORT_CM_SUP,
          .max_msg_sz = 1U << 31,
          .gid_tbl_len = limits::gids,
          .pkey_tbl_len = 1,
          .state = static_cast<std::uint8_t>(port.up() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN),
          .max_mtu = IBV_MTU_4096,
          .active_mtu = static_cast<std::uint8_t>(active_mtu()),
          .max_vl_num = 1,
          .active_width = shape.width,
          .active_speed = shape.speed,
          .phys_state = port.up() ? link_up : disabled,
          .link_layer = IBV_LINK_LAYER_ETHERNET,
          .flags = IBV_QPF_GRH_REQUIRED};
}

}  // namespace weft

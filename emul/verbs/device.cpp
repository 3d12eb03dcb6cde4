#include "emul/verbs/device.hpp"

#include <fmt/core.h>

#include <bit>

#include "emul/verbs/channel.hpp"
#include "emul/verbs/cm_ports.hpp"

namespace weft {
namespace {

struct LinkShape {
  double gbps;
  std::uint8_t width;  // the codes of ibv_port_attr
  std::uint8_t speed;
  ibv_rate rate;
};

/// The fastest way to describe a port that is no faster than it is.
LinkShape shape_for(Rate rate) {
  constexpr auto shapes = std::to_array<LinkShape>({{800, 4, 128, IBV_RATE_800_GBPS},
                                                    {400, 2, 128, IBV_RATE_400_GBPS},
                                                    {200, 2, 64, IBV_RATE_200_GBPS},
                                                    {100, 2, 32, IBV_RATE_100_GBPS},
                                                    {54, 2, 16, IBV_RATE_56_GBPS},
                                                    {50, 1, 64, IBV_RATE_50_GBPS},
                                                    {40, 2, 8, IBV_RATE_40_GBPS},
                                                    {25, 1, 32, IBV_RATE_25_GBPS},
                                                    {10, 1, 8, IBV_RATE_10_GBPS},
                                                    {2.5, 1, 1, IBV_RATE_2_5_GBPS}});
  return *std::find_if(shapes.begin(), shapes.end() - 1,
                       [rate](const LinkShape& shape) { return shape.gbps <= rate.gbps(); });
}

}  // namespace

Device::Device(Fabric& fabric, NodeId nic, std::string name, std::string interface, CmPorts& ports)
    : fabric_(fabric),
      nic_(fabric.nic(nic)),
      name_(std::move(name)),
      interface_(std::move(interface)),
      connections_(nic_, [this, &ports](std::unique_ptr<cm::Connection> request) {
        ports.dispatch(*this, std::move(request));
      }) {
  for (const IpForm form : {IpForm::link_local, IpForm::v4, IpForm::unique_local}) {
    if (name_.starts_with("mlx")) gids_.push_back({{nic_.address(), form}, false});
    gids_.push_back({{nic_.address(), form}});
  }
}

std::optional<std::uint8_t> Device::index_of(Gid gid) const {
  for (std::size_t index = 0; index < gids_.size(); ++index) {
    if (gids_[index].version_2 && gids_[index].address.gid() == gid) return index;
  }
  return std::nullopt;
}

Path Device::checked_path(const ib_uverbs_qp_dest& destination) const {
  const auto refuse = [this](int error, const std::string& problem) {
    const int ipv4 = *index_of(IpAddress{nic_.address()}.gid());
    return Refusal{
        error,
        fmt::format("{0}. GID {1} is the IPv4 one: add -g {1} for ibv_*_pingpong, or -x {1} for perftest",
                    problem, ipv4)};
  };
  const unsigned index = destination.sgid_index;
  if (destination.is_global == 0) throw refuse(EINVAL, "a RoCE address needs a GID");
  if (index >= gids_.size()) throw refuse(EINVAL, fmt::format("{} has no GID {}", name_, index));
  if (!gids_[index].version_2)
    throw refuse(EINVAL, fmt::format("GID {} is RoCE v1, which the fabric does not carry", index));
  const IpAddress own = gids_[index].address;
  const Gid wanted = Gid::read(destination.dgid);
  const std::optional<IpAddress> peer = IpAddress::of(wanted);
  if (!peer || (peer->form == IpForm::v4) != (own.form == IpForm::v4))
    throw refuse(ENETUNREACH, fmt::format("{} cannot be reached from GID {}, {}", to_string(wanted), index,
                                          to_string(own.gid())));
  constexpr std::uint8_t usual_hop_limit = 64;
  return {.address = peer->node,
          .traffic_class = destination.traffic_class,
          // The kernel likewise takes the route's hop limit for a routed destination. Stock
          // programs ask for 1, which no router would pass.
          .hop_limit = destination.hop_limit > 1 ? destination.hop_limit : usual_hop_limit,
          .flow_label = destination.flow_label & 0xF'FFFF,
          .form = peer->form,
          .source_form = own.form};
}

Ipv4 Device::checked_group(Gid gid) {
  const std::optional<IpAddress> group = IpAddress::of(gid);
  require(group && group->form == IpForm::v4 && is_group(group->node), EINVAL,
          "the fabric carries IPv4 multicast groups only, such as 239.1.1.1");
  return group->node;
}

void Device::set_membership(Ipv4 group, std::uint32_t qp, bool member) {
  std::set<std::uint32_t>& members = nic_.groups()[group];
  if (member) members.insert(qp);
  if (!member) members.erase(qp);
  if (members.empty()) nic_.groups().erase(group);
  fabric_.write_groups();
}

std::uint8_t Device::rate_code() const { return shape_for(nic_.port(0).link().rate).rate; }

std::uint32_t Device::new_qp_number(std::uint32_t slot) {
  // Numbers up to 16 are special on real devices. The upper half of the space is built-in traffic's.
  constexpr std::uint32_t first = 17;
  constexpr std::uint32_t per_slot = 1031;  // a prime, so that slots differ in the low bits that are hashed
  constexpr std::uint32_t span = 1U << 22;
  return nic_.free_qp_number(first + (slot * per_slot + qps_made_[slot % span]++) % span);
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
          .max_mcast_grp = limits::groups,
          .max_mcast_qp_attach = channel::max_queue_pairs,
          .max_total_mcast_qp_attach = limits::objects,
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

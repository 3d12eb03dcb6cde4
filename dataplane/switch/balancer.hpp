#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "dataplane/core/random.hpp"
#include "dataplane/wire/packet.hpp"

namespace weft {

enum class Balance : std::uint8_t { ecmp, flowlet, adaptive, spray };

/// What ECMP can hash. A set of them has a bit for each.
enum class HashField : std::uint8_t { source, destination, protocol, source_port, destination_port, qp };
using HashFields = std::uint8_t;
inline constexpr HashFields five_tuple = 0x1F;

struct BalanceConfig {
  Balance balance = Balance::ecmp;
  HashFields hash = five_tuple;
  Time flowlet_gap{};
};

/// One of the equal ways out of a switch, as it is now.
struct Candidate {
  std::uint16_t port = 0;
  /// 0 if the port is down.
  std::uint16_t weight = 0;
  /// How long the packet would take to leave.
  Time wait{};
};

/// Spreads one connection's packets over several ports, where ECMP would keep them on one.
class Balancer {
 public:
  void configure(const BalanceConfig& config) { config_ = config; }
  const BalanceConfig& config() const { return config_; }

  /// Only a reliable connection can put its packets back in order.
  bool applies_to(const Packet& packet) const {
    return config_.balance != Balance::ecmp && packet.kind == PacketKind::rdma &&
           service_of(packet.transport.opcode) == Service::rc;
  }

  /// The index of one of `count` candidates, which `look` describes.
  template <typename Look>
  std::size_t choose(const Packet& packet, std::size_t count, Time now, Random& random, Look look) {
    if (config_.balance == Balance::spray) return at_random(count, random, look);
    if (config_.balance == Balance::adaptive) return quickest(count, random, look);
    Flowlet& flowlet = flowlet_of(packet);
    if (now >= flowlet.until || flowlet.index >= count || look(flowlet.index).weight == 0)
      flowlet.index = quickest(count, random, look);
    flowlet.until = now + config_.flowlet_gap;
    return flowlet.index;
  }

 private:
  struct Flowlet {
    Time until{};
    std::size_t index = 0;
  };

  /// Connections that collide in the table share an entry, as in hardware.
  Flowlet& flowlet_of(const Packet& packet) {
    constexpr std::size_t entries = 4096;
    flowlets_.resize(entries);
    const std::uint64_t host =
        packet.infiniband ? number(packet.subnet.destination) : number(packet.ip.destination);
    return flowlets_[mix(host << 24 | packet.transport.destination_qp) % entries];
  }

  template <typename Look>
  static std::size_t at_random(std::size_t count, Random& random, Look look) {
    std::int64_t total = 0;
    for (std::size_t i = 0; i < count; ++i) total += look(i).weight;
    auto left = static_cast<std::int64_t>(random.below(std::max<std::int64_t>(total, 1)));
    std::size_t chosen = 0;
    while (chosen + 1 < count && (left -= look(chosen).weight) >= 0) ++chosen;
    return chosen;
  }

  template <typename Look>
  static std::size_t quickest(std::size_t count, Random& random, Look look) {
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t i = random.below(count), left = count; left > 0; --left, i = i + 1 < count ? i + 1 : 0) {
      const Candidate candidate = look(i);
      if (candidate.weight == 0) continue;
      if (const double cost = static_cast<double>(candidate.wait.count()) / candidate.weight; cost < least) {
        least = cost;
        best = i;
      }
    }
    return best;
  }

  BalanceConfig config_;
  std::vector<Flowlet> flowlets_;
};

}  // namespace weft

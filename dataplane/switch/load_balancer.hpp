#pragma once

#include <span>

#include "dataplane/core/plugin_settings.hpp"
#include "dataplane/core/random.hpp"
#include "dataplane/switch/route_table.hpp"
#include "dataplane/wire/frame.hpp"

namespace weft {

class Switch;

/// The equal ways out of a switch for one frame, as they are now.
class Candidates {
 public:
  /// `alike` says that the frame would have its present priority at all of them.
  Candidates(const Switch& device, std::span<const NextHop> hops, const Frame& frame, bool alike)
      : switch_(device), hops_(hops), frame_(frame), alike_(alike) {}

  std::size_t size() const { return hops_.size(); }
  /// 0 if the port is down.
  std::uint16_t weight(std::size_t index) const;
  /// Whether all are up, with one weight.
  bool are_equal() const;
  /// One at random, by weight.
  std::size_t draw(Random& random) const;
  /// The one by which the frame would leave soonest, for its weight. Waits are told apart in bands, each the
  /// time of so many bytes, or exactly for 0. Chance breaks ties.
  std::size_t quickest(Random& random, Bytes band = 0) const;

 private:
  Time wait(std::size_t index) const;

  const Switch& switch_;
  std::span<const NextHop> hops_;
  const Frame& frame_;
  bool alike_;
};

/// Spreads one connection's packets over several ports, where ECMP would keep them on one. Each switch has
/// its own. It is asked only about reliable connections, which can put their packets back in order.
class LoadBalancer {
 public:
  virtual ~LoadBalancer() = default;

  /// Returns an index into the candidates.
  virtual std::size_t choose(const Frame& frame, const Candidates& candidates, Time now, Random& random) = 0;
};

struct BalanceConfig {
  /// Null for ECMP. The settings stay where they are, and follow changes.
  std::unique_ptr<LoadBalancer> (*make_balancer)(const PluginSettings& settings) = nullptr;
  PluginSettings settings;
  HashFields hash = five_tuple;
};

}  // namespace weft

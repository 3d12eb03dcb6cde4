#include "dataplane/switch/load_balancer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dataplane/switch/switch.hpp"

namespace weft {

std::uint16_t Candidates::weight(std::size_t index) const {
  return switch_.port(hops_[index].port).active() ? hops_[index].weight : 0;
}

inline Time Candidates::wait(std::size_t index) const {
  const Port& port = switch_.port(hops_[index].port);
  const Priority lane = alike_ ? frame_.priority : switch_.forwarder().priority_at(port, frame_);
  const bool stopped = contains(port.gates().closed(), lane) && contains(port.flow_control().stopped(), lane);
  return std::max(Time{}, port.free_at() - switch_.now()) +
         port.time_on_wire(switch_.traffic().queue(port.index(), lane).bytes() + frame_.size) +
         (stopped ? port.reaction_time() : Time{});
}

bool Candidates::are_equal() const {
  for (std::size_t i = 0; i < size(); ++i) {
    if (weight(i) != hops_[0].weight) return false;
  }
  return true;
}

std::size_t Candidates::draw(Random& random) const {
  std::int64_t total = 0;
  for (std::size_t i = 0; i < size(); ++i) total += weight(i);
  auto left = static_cast<std::int64_t>(random.below(std::max<std::int64_t>(total, 1)));
  std::size_t chosen = 0;
  for (std::size_t i = 0; i + 1 < size(); ++i) chosen += (left -= weight(i)) >= 0 ? 1 : 0;
  return chosen;
}

std::size_t Candidates::quickest(Random& random, Bytes band) const {
  const std::uint16_t heaviest = std::ranges::max(hops_, {}, &NextHop::weight).weight;
  const double width = static_cast<double>(switch_.port(hops_[0].port).time_on_wire(band).count()) / heaviest;
  // Within a band, only this draw can heed the weights.
  const std::size_t start = band > 0 && heaviest > 1 ? draw(random) : random.below(size());
  std::size_t best = 0;
  double bound = std::numeric_limits<double>::infinity();  // where the best one's band starts
  for (std::size_t i = start, left = size(); left > 0 && bound > 0; --left, i = i + 1 < size() ? i + 1 : 0) {
    if (weight(i) == 0) continue;
    auto cost = static_cast<double>(wait(i).count());
    if (weight(i) > 1) cost /= weight(i);
    if (cost >= bound) continue;
    best = i;
    bound = cost < width ? 0 : width > 0 ? std::trunc(cost / width) * width : cost;
  }
  return best;
}

}  // namespace weft

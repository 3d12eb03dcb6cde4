#include "emul/lab/timeline.hpp"

namespace weft {

Timeline::Frame Timeline::read(const Fabric& fabric, const std::deque<Flow>& flows) {
  Frame frame{fabric.time().now()};
  const Topology& topology = fabric.topology();
  frame.ports.reserve(2 * topology.links().size());
  for (NodeId node = 0; node < topology.node_count(); ++node) {
    if (!fabric.time().runs(node)) {
      frame.ports.resize(frame.ports.size() + topology.nodes()[node].ports.size());
      continue;
    }
    for (const PortId id : topology.ports(node)) {
      const Port& port = fabric.port(id);
      PortReading& reading = frame.ports.emplace_back(PortReading{port.wire_bytes_sent()});
      for (Priority priority = 0; priority < priority_count; ++priority) {
        reading.stopped = std::max(reading.stopped, port.stopped_time(priority));
        if (topology.is_host(node)) continue;
        const Switch& device = fabric.switch_at(node);
        reading.queued =
            std::max(reading.queued, static_cast<float>(device.queue(id.port, priority).bytes()));
        reading.held =
            std::max(reading.held, static_cast<float>(device.buffer().account(id.port, priority).total()));
      }
      if (!topology.is_host(node) && !port.link().infiniband && port.pause().config().lossless() != 0)
        reading.xoff = static_cast<float>(fabric.switch_at(node).buffer().xoff(id.port));
    }
  }
  for (std::size_t i = 0; i < std::min(most_flows, flows.size()); ++i)
    frame.flows.push_back(flows[i].bytes_delivered());
  return frame;
}

void Timeline::on_epoch(const Fabric& fabric, const std::deque<Flow>& flows) {
  constexpr std::size_t most_readings = 500'000;
  if (epochs_++ % stride_ != 0) return;
  frames_.push_back(read(fabric, flows));
  if (frames_.size() <=
      2 * std::clamp<std::size_t>(most_readings / (2 * frames_[0].ports.size() + 1), 6, 120))
    return;
  for (std::size_t i = 2; i < frames_.size(); i += 2) frames_[i / 2] = std::move(frames_[i]);
  frames_.resize((frames_.size() + 1) / 2);
  stride_ *= 2;
}

void Timeline::collect(const Fabric& fabric, const std::deque<Flow>& flows) {
  frames_.push_back(read(fabric, flows));
  collected_ = true;
  Ranks& ranks = fabric.time().ranks();
  for (Frame& frame : frames_) {
    ranks.combine({reinterpret_cast<std::int64_t*>(frame.ports.data()),
                   frame.ports.size() * sizeof(PortReading) / sizeof(std::int64_t)},
                  Ranks::Combination::sum);
    ranks.combine(frame.flows, Ranks::Combination::sum);
  }
}

std::vector<Timeline::Frame> Timeline::frames(const Fabric& fabric, const std::deque<Flow>& flows) const {
  std::vector<Frame> all = frames_;
  if (!collected_) all.push_back(read(fabric, flows));
  return all;
}

}  // namespace weft

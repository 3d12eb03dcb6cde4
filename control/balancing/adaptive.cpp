#include "control/balancing/balancing.hpp"

namespace weft {

/// As switch chips do, it sorts queues into bands. With exact lengths, a flow at line rate always finds the
/// port of its last packet the quickest, so flows stay on their paths and collide further on.
class Adaptive final : public LoadBalancer {
 public:
  struct Settings {
    Bytes band = 0;
  };

  explicit Adaptive(const PluginSettings& settings) : settings_(settings) {}

  std::size_t choose(const Frame& /*frame*/, const Candidates& candidates, Time /*now*/,
                     Random& random) override {
    return candidates.quickest(random, settings_.get<Settings>().band);
  }

 private:
  const PluginSettings& settings_;
};

template <>
Balancing balancing<Adaptive>() {
  return {.name = "adaptive",
          .help = "`adaptive` takes one of the shortest queues for each RC packet.",
          .reason = "shortest queue now",
          .settings =
              {{"adaptive_band", "16kB",
                "`adaptive` tells queues apart in bands of this size, and draws among those in the lowest. "
                "With 0 it compares them exactly.",
                [](RoutingConfig& c, V v) {
                  c.settings.edit<Adaptive::Settings>().band = v.as_size(0, Bytes{1} << 30);
                }}},
          .make = make_balancer<Adaptive>};
}

}  // namespace weft

#pragma once

#include <optional>
#include <string>

#include "dataplane/link/config.hpp"

// Defaults, ranges and help for these fields are declared in settings.cpp.

namespace weft {

struct DcqcnConfig {
  Time cnp_interval{};
  std::uint8_t cnp_dscp = 0;
  Time alpha_period{};
  double gain = 0;
  Time cut_interval{};
  bool clamp_target = false;
  Time increase_period{};
  std::optional<Bytes> increase_bytes;
  std::uint32_t fast_recovery_steps = 0;
  Rate additive_step;
  Rate hyper_step;
  Rate min_rate;
};

struct NsccConfig {
  std::optional<Time> base_rtt;  // the loader fills it in
  std::optional<Time> target_delay;
  Bytes report_bytes = 0;
};

struct TcpConfig {
  bool dctcp = true;
  Time min_timeout{};
  Bytes window = 0;
};

enum class CongestionControl : std::uint8_t { none, dcqcn, fecn, nscc };
enum class Recovery : std::uint8_t { go_back_n, go_back_0, selective, automatic };

enum class Endpoint : std::uint8_t { builtin, rxe, rxe_vm, external };

struct NicConfig {
  // What every packet needs comes first.
  Bytes mtu = 0;
  std::uint32_t ack_every = 0;
  Recovery recovery = Recovery::go_back_n;
  CongestionControl congestion_control = CongestionControl::none;
  std::uint8_t level = 0;
  std::uint8_t dscp = 0;
  std::optional<Priority> pcp;
  Endpoint endpoint = Endpoint::builtin;
  std::string interface;
  Bytes guest_memory = 0;
  std::string device;
  Time ack_timeout{};
  Time reorder_timeout{};
  PauseConfig pause;
  /// Take the priorities from the switch, as a willing DCBX peer does.
  bool follows_switch = true;
  bool lldp = true;
  /// Without it, as fast as the link. At zero the NIC has stalled.
  std::optional<Rate> receive_rate;
  Bytes receive_buffer = 0;
  DcqcnConfig dcqcn;
  NsccConfig nscc;
  TcpConfig tcp;

  /// Whether CNPs are sent and heeded.
  bool uses_cnps() const {
    return congestion_control == CongestionControl::dcqcn || congestion_control == CongestionControl::fecn;
  }
};

}  // namespace weft

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "dataplane/port/dpdk.hpp"

namespace weft {

/// A kernel network interface, as a source and sink of packets.
class Interface : Pinned {
 public:
  /// Takes a frame, with what is wrong with it if anything is.
  using Receiver = std::function<void(PacketPtr, std::optional<DropReason>)>;

  virtual ~Interface() = default;

  /// Hands over at most one burst of frames, in mbufs. Returns how many.
  virtual std::size_t receive(PacketPool& packets, const Receiver& receiver) = 0;
  /// Returns false if the interface has no room for the frame.
  virtual bool send(const Packet& packet) = 0;
  /// The packet socket underneath. It is readable while frames wait.
  virtual int descriptor() const = 0;

  /// Frames that the kernel dropped since the last call, because they were not read in time.
  Count take_overruns() const;
};

/// Opens interfaces as DPDK af_packet ports while DPDK has port numbers left, and as plain packet
/// sockets after that: DPDK is built for 32 ports, and labs have more hosts.
class InterfaceOpener {
 public:
  InterfaceOpener(Dpdk& dpdk, Bytes largest_mtu) : dpdk_(dpdk), frame_bytes_(max_frame_bytes(largest_mtu)) {}

  std::unique_ptr<Interface> open(const std::string& name);

 private:
  Dpdk& dpdk_;
  std::size_t frame_bytes_;
  rte_mempool* pool_ = nullptr;
};

}  // namespace weft

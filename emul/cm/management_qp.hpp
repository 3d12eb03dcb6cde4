#pragma once

#include <deque>
#include <functional>

#include "emul/nic/queue_pair.hpp"
#include "sm/mad/mad.hpp"

namespace weft {

/// Queue pair 1, on which a RoCE NIC sends and receives management datagrams.
class ManagementQp final : QpUser {
 public:
  using Receiver = std::function<void(const Mad&, const Path& from)>;

  ManagementQp(Nic& nic, Receiver receiver);

  void send(const Mad& mad, const Path& to);

 private:
  bool next_send(SendRequest& request) override;
  void send_done(const SendRequest& /*request*/, Status /*status*/) override {}
  bool has_queues() const override { return false; }
  bool next_receive(ReceiveRequest& request) override;
  void receive_done(const ReceiveRequest& request, const ReceiveResult& result) override;
  void memory_written() override {}
  void on_event(QpEvent /*event*/) override {}
  bool has_bytes() const override { return true; }
  bool permits(const Segment& /*segment*/, Access /*access*/) override { return true; }
  bool load(const Segment& /*segment*/, Access /*access*/, std::uint8_t* /*into*/) override { return false; }
  bool store(const Segment& segment, Access access, const std::uint8_t* from) override;

  Receiver receiver_;
  std::deque<SendRequest> outgoing_;
  Mad incoming_;
  QueuePair qp_;
};

}  // namespace weft

#pragma once

#include "emul/nic/nic.hpp"

namespace weft {

/// Built-in traffic from one host to another: messages without bytes, posted to a pair of queue
/// pairs as a program would post them.
class Flow : Pinned {
 public:
  /// `index` tells the lab's flows apart.
  Flow(const FlowSpec& spec, std::uint32_t index, Nic& source, Nic& destination);

  /// Sets it to start and stop at its times, counted from `origin`.
  void schedule(Time origin);

  const FlowSpec& spec() const { return spec_; }
  Bytes bytes_delivered() const { return receiver_.delivered; }
  std::optional<Time> started_at() const { return sender_.started_at; }
  /// When all was sent and acknowledged.
  std::optional<Time> completed_at() const { return sender_.completed_at; }

 private:
  /// Has no memory, so every access is allowed and moves nothing.
  struct End : QpUser, Pinned {
    bool next_send(SendRequest& /*request*/) override { return false; }
    void send_done(const SendRequest& /*request*/, Status /*status*/) override {}
    bool next_receive(ReceiveRequest& /*request*/) override { return false; }
    void receive_done(const ReceiveRequest& /*request*/, const ReceiveResult& /*result*/) override {}
    void memory_written() override {}
    void on_event(QpEvent /*event*/) override {}
    bool has_bytes() const override { return false; }
    bool permits(const Segment& /*segment*/, Access /*access*/) override { return true; }
    bool load(const Segment& /*segment*/, Access /*access*/, std::uint8_t* /*into*/) override { return true; }
    bool store(const Segment& /*segment*/, Access /*access*/, const std::uint8_t* /*from*/) override { return true; }

   protected:
    ~End() = default;
  };

  struct Sender final : End {
    Sender(const FlowSpec& flow, Nic& nic, std::uint32_t number);
    bool next_send(SendRequest& request) override;
    void send_done(const SendRequest& request, Status status) override;
    bool exhausted() const;
    void finish_if_done();

    const FlowSpec& spec;
    Bytes message_bytes = 0;
    Bytes posted = 0;
    Count messages = 0;
    Count outstanding = 0;
    bool stopped = false;
    std::optional<Time> started_at;
    std::optional<Time> completed_at;
    QueuePair qp;
    Timer start;
    Timer stop;
  };

  struct Receiver final : End {
    Receiver(Nic& nic, std::uint32_t number) : qp(nic, number, Service::rc, *this) {}
    bool store(const Segment& segment, Access access, const std::uint8_t* from) override;

    Bytes delivered = 0;
    QueuePair qp;
  };

  FlowSpec spec_;
  Sender sender_;
  Receiver receiver_;
};

}  // namespace weft

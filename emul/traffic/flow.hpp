#pragma once

#include "control/lab/lab.hpp"
#include "emul/nic/nic.hpp"

namespace weft {

/// Built-in traffic from one host to another: messages without bytes, posted to queue pairs as a
/// program would post them. With several queue pairs, each carries an equal part.
class Flow : Pinned {
 public:
  /// It takes `spec.qps` numbers from `index` on, which no other flow may have.
  Flow(const FlowSpec& spec, std::uint32_t index, Nic& source, Nic& destination);
  ~Flow();

  /// Sets it to start and stop at its times, counted from `origin`.
  void schedule(Time origin);

  const FlowSpec& spec() const { return spec_; }
  Bytes bytes_delivered() const { return delivered_; }
  std::optional<Time> started_at() const { return started_at_; }
  /// When all was acknowledged; for datagrams, when all was sent.
  std::optional<Time> completed_at() const { return completed_at_; }
  /// For each queue pair, what picks out its data and its acknowledgements in a switch.
  std::vector<std::pair<FlowKey, FlowKey>> keys() const;

 private:
  struct End;
  struct Sender;
  struct Receiver;
  struct Connection;

  void finish_if_done();

  const FlowSpec& spec_;
  Nic& source_;
  Bytes message_bytes_;
  bool stopped_ = false;
  Count outstanding_ = 0;
  std::uint32_t unposted_;  // queue pairs with some of their part still to post
  Bytes delivered_ = 0;     // the destination's to count; all else is the source's
  std::optional<Time> started_at_;
  std::optional<Time> completed_at_;
  std::vector<std::unique_ptr<Connection>> connections_;
  Timer start_;
  Timer stop_;
};

}  // namespace weft

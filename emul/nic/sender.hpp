#pragma once

#include <string>
#include <utility>

#include "dataplane/wire/packet.hpp"
#include "emul/nic/dcqcn.hpp"

namespace weft {

class Nic;

/// What a NIC takes packets from in turn: a queue pair of its own, or one of a kernel's. This part
/// keeps its place on the rota, paces it, and does both sides of its congestion control.
class alignas(64) Sender : Pinned {
 public:
  /// Null when it has to wait. It then leaves the rota until it is ready again.
  PacketPtr take_packet();
  /// Otherwise it is a kernel's.
  bool is_queue_pair() const { return is_queue_pair_; }
  /// The rate that congestion control allows, if it has cut it.
  std::optional<Rate> allowed_rate() const;

  void on_cnp();
  /// Counts a marked packet. Returns whether a CNP is due for it.
  bool on_mark(const Packet& packet);

  Nic& nic() const { return nic_; }

  /// The flow or program that it belongs to, for reports.
  const std::string& label() const { return label_; }
  void set_label(std::string label) { label_ = std::move(label); }

 protected:
  explicit Sender(Nic& nic, bool is_queue_pair = false);
  ~Sender();

  /// It may have a packet now.
  void join_rota();
  void set_rate_limit(std::optional<Rate> limit) {
    rate_limit_ = limit;
    limited_ = limit.has_value();
  }
  void forget_congestion() { control_.reset(); }
  bool may_send(Time now) const { return now >= next_send_; }
  /// Notes a packet that leaves now.
  void pace(Time now, Bytes wire_bytes);

 private:
  friend class Rota;

  virtual PacketPtr next_packet() = 0;

  virtual Priority priority() const = 0;
  Time gap_after(Bytes wire_bytes) const;

  // What every packet touches comes first.
  Nic& nic_;
  Sender* next_on_rota_ = nullptr;
  bool on_rota_ = false;
  bool limited_ = false;
  bool is_queue_pair_;
  Time last_send_{};  // when the last packet was due
  Bytes last_bytes_ = 0;
  Time next_send_{};
  std::unique_ptr<RateControl> control_;

  Timer pacer_;
  Time next_cnp_{};
  std::optional<Rate> rate_limit_;
  std::string label_;
};

/// Senders in line for a turn, linked through themselves.
class Rota {
 public:
  bool empty() const { return head_ == nullptr; }
  void push(Sender& sender) {
    sender.next_on_rota_ = nullptr;
    (head_ == nullptr ? head_ : tail_->next_on_rota_) = &sender;
    tail_ = &sender;
  }
  Sender& front() const { return *head_; }
  void rotate() {
    if (head_ != tail_) push(pop());
  }
  Sender& pop() { return *std::exchange(head_, head_->next_on_rota_); }
  void remove(const Sender& sender) {
    for (Rota before = std::exchange(*this, {}); !before.empty();) {
      if (Sender& each = before.pop(); &each != &sender) push(each);
    }
  }
  std::vector<const Sender*> all() const {
    std::vector<const Sender*> senders;
    for (const Sender* each = head_; each != nullptr; each = each->next_on_rota_) senders.push_back(each);
    return senders;
  }

 private:
  Sender* head_ = nullptr;
  Sender* tail_ = nullptr;
};

}  // namespace weft

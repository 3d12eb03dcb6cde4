#pragma once

#include "dataplane/link/frame_queue.hpp"
#include "dataplane/link/port.hpp"
#include "emul/nic/sender.hpp"

namespace weft {

/// Chooses what a NIC sends next on a priority: finished frames first (acknowledgements, and the host's IP
/// traffic), then one packet from each ready Sender in turn. A sender makes its packet only when the wire is
/// free for it, so a pause holds its data in the host's memory.
class TxScheduler : Pinned {
 public:
  /// Stands in for a priority, for what the NIC addresses to itself.
  static constexpr Priority loopback = priority_count;

  explicit TxScheduler(Nic& nic);

  /// On either fabric, a frame for the NIC itself has the NIC's own MAC address as its destination.
  Priority queue_for(const Frame& frame) const;
  void send(const Frame& frame) { send(frame, queue_for(frame)); }
  /// For one who knows its queue.
  void send(const Frame& frame, Priority queue);
  /// The same, but it drops what a host piles up in front of a slow link, as a kernel's transmit queue does.
  void send_if_room(const Frame& frame);
  /// The same as send(), but on this NIC's own link even in a bond.
  void send_here(const Frame& frame) { send_here(frame, queue_for(frame)); }
  void add(Sender& sender, Priority priority);
  /// Of a bond's first NIC: its senders and frames now leave by these links, each sender by one.
  void spread_over(const std::vector<Nic*>& links);
  void remove(const Sender& sender);
  Frame dequeue(Port& port, Priority priority);

  /// The senders that wait on a priority.
  std::vector<const Sender*> waiting_on(Priority priority) const;
  Count frames_held() const;
  Bytes bytes_held() const;
  void list_hot_lines(PrioritySet priorities, CacheLines& lines) const;

 private:
  struct alignas(64) Queue {
    FrameQueue frames;
    // Linked through themselves.
    Sender* first = nullptr;
    Sender* last = nullptr;

    void push(Sender& sender);
    Sender& pop() { return *std::exchange(first, first->next_ready_); }
  };

  void send_here(const Frame& frame, Priority queue);
  void offer(Priority priority);
  void wait_for_bus();
  /// Returns whether the datagram leaves now.
  bool sort_datagram(Sender& sender, const Frame& frame, Priority waited_on);

  void add_here(Sender& sender, Priority priority);

  Nic& nic_;
  std::vector<Nic*> links_;
  std::array<Queue, loopback + 1> queues_;
  Timer bus_wait_;
  std::uint8_t senders_placed_ = 0;
};

}  // namespace weft

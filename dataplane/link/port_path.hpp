#pragma once

#include "dataplane/link/node.hpp"

// A routine packet's way through a plain port. Each kind of node compiles it into one function with its own
// part of the way. All that is rare is in port.cpp, which gives the same results for routine packets too.
//
// The owner has two functions for this. Each does all that the ordinary way would, or nothing and says so.
// Counting may wait until Node::update_counters().
//   bool take_routine(step, port, cargo, ticket)     as Port::accept_ticketed()
//   bool send_routine(step, port, ready)             as Node::dequeue() and Port::launch(), if just one
//                                                    priority is ready

namespace weft {

/// Stands in for a Sweeper::Step, in or outside a sweep.
class PlainStep {
 public:
  explicit PlainStep(const Node& node) : node_(node), now_(node.now()) {}

  Time now() const { return now_; }
  void follow_with(const Event& event) const { node_.world().scheduler.push(event, node_.number()); }

  static bool leap_to(Time /*at*/) { return false; }
  static bool try_post(const Posting& /*posting*/, std::uint32_t /*node*/) { return false; }

 private:
  const Node& node_;
  Time now_;
};

template <Fetching fetching, typename Owner>
void Port::run_turn(Owner& owner, Sweeper& sweeper) {
  sweeper.run_turn<fetching>(
      [&owner](Sweeper::Step step, const Posting& event) {
        static_cast<Port*>(event.target)->arrive(step, owner, Cargo::from(event.data), event.ticket);
      },
      [&owner](Sweeper::Step step, EventTarget& target, void* data) {
        if (data != nullptr || !target.is_port()) [[unlikely]]
          return target.on_event(data);
        static_cast<Port&>(target).serve(step, owner);
      });
}

template <typename Owner>
void Port::handle(Owner& owner, Packet* arrived) {
  if (arrived == nullptr) return serve(PlainStep(owner), owner);
  const bool direct = arrived->source_mac == peer_mac_ && arrived->destination_mac == owner.mac();
  arrive(PlainStep(owner), owner, Cargo(*arrived), direct ? arrived->ticket() : 0);
}

template <typename Step, typename Owner>
void Port::arrive(Step step, Owner& owner, Cargo cargo, Ticket ticket) {
  if (!owner.take_routine(step, *this, cargo, ticket)) [[unlikely]]
    accept_ticketed(cargo, ticket);
}

template <typename Step, typename Owner>
void Port::serve(Step step, Owner& owner) {
  PrioritySet ready = without(backlog_, stopped_);
  do {
    if (!plain_ || pause_due_ || !owner.send_routine(step, *this, ready)) [[unlikely]]
      return serve_with_care();
    ready = without(backlog_, stopped_);
    if (ready == 0 && !pause_due_) {
      engaged_ = false;
      return;
    }
  } while (step.leap_to(free_at_));
  wake_at(step, owner, free_at_);
}

template <typename Step>
void Port::wake_at(Step step, Node& owner, Time at) {
  step.follow_with({at, owner.clock().take_order(), this, nullptr});
}

template <typename Step>
void Port::offer(Step step, Node& owner, PrioritySet priority) {
  backlog_ |= priority;
  if (hindrance(priority) != 0) return;
  if (step.now() >= free_at_) [[unlikely]]
    return poke();
  engaged_ = true;
  wake_at(step, owner, free_at_);
}

template <typename Step>
void Port::offer_soon(Step step, Node& owner, Priority priority) {
  backlog_ |= only(priority);
  if (credited_ != 0) [[unlikely]]
    credits_->note_backlog();
  if (engaged_ || !has_work()) return;
  engaged_ = true;
  wake_at(step, owner, std::max(free_at_, step.now()));
}

template <typename Step>
void Port::send(Step step, Node& owner, Cargo cargo, Ticket ticket, Time on_wire) {
  free_at_ = step.now() + on_wire;
  const Time arrival = free_at_ + flight_;

  const std::uint64_t order = owner.clock().take_order();
  if (!step.try_post({{arrival, order, peer_, cargo.data()}, ticket}, peer_node_))
    deliver(arrival, order, cargo, ticket);
}

template <typename Step>
void Port::launch(Step step, Node& owner, Cargo cargo, Ticket ticket, Bytes size) {
  if (ticket == 0 || size > largest_frame_) [[unlikely]]
    return launch_with_care(owner.packets().unfold(cargo));
  count_departures(Packet::priority_in(ticket), size, Packet::says_data(ticket));
  owner.count_frames_on_wires(1);
  send(step, owner, cargo, ticket, time_on_wire(size + frame_gap_bytes));
}

}  // namespace weft

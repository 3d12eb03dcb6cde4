#pragma once

#include "dataplane/core/cache_lines.hpp"
#include "dataplane/switch/buffer_plan.hpp"

namespace weft {

/// Decides which frames a switch can hold, and when a port must pause its peer.
///
/// A lossless frame is charged to its ingress port and priority: first to their reserve, then to
/// the shared pool up to XOFF, then to their headroom, which pauses the peer. XOFF is alpha times
/// the free part of the pool unless it is fixed. Leaving frames free headroom first. The peer
/// resumes once the headroom is empty and the rest has fallen to XON.
///
/// A lossy frame is charged to its egress queue, which may hold alpha times the free part of the
/// pool, and always one frame. (Choudhury and Hahne's dynamic thresholds.)
class SharedBuffer {
 public:
  enum class Verdict : std::uint8_t { admit, admit_and_pause, refuse };

  struct Account {
    Bytes reserved = 0;
    Bytes shared = 0;
    Bytes headroom = 0;

    Bytes total() const { return reserved + shared + headroom; }
    /// What it is once frames have left and only `rest` bytes remain.
    Account reduced_to(Bytes rest) const {
      const Bytes kept_reserve = std::min(reserved, rest);
      const Bytes kept_shared = std::min(shared, rest - kept_reserve);
      return {kept_reserve, kept_shared, rest - kept_reserve - kept_shared};
    }
  };

  /// What is held stays held. The cell size must not change while anything is.
  void configure(const BufferConfig& buffer, std::span<const SwitchPortConfig> ports);

  Verdict admit_lossless(std::size_t ingress, Priority priority, Bytes frame);
  /// Whether a frame would be admitted without a pause. One that leaves at once then need not be charged.
  bool has_room(std::size_t ingress, Priority priority, Bytes frame) const {
    const Account& held = account(ingress, priority);
    return held.headroom == 0 && fits(ports_[ingress], held, charge_for(frame));
  }
  /// Returns whether the ingress port's peer may send again.
  bool release_lossless(std::size_t ingress, Priority priority, Bytes frame);

  bool may_resume(std::size_t ingress, Priority priority) const {
    return would_resume(ingress, account(ingress, priority), shared_used_);
  }
  /// The same, supposing this account and this use of the pool.
  bool would_resume(std::size_t ingress, const Account& held, Bytes shared_used) const {
    return held.headroom == 0 && held.total() <= xon(ports_[ingress], shared_used);
  }

  bool admit_lossy(std::size_t egress, Priority priority, Bytes frame);
  void release_lossy(std::size_t egress, Priority priority, Bytes frame);

  const Account& account(std::size_t ingress, Priority priority) const {
    return ports_[ingress].lossless[priority];
  }
  /// The most that one of a port's accounts may hold now, without a pause.
  Bytes xoff(std::size_t ingress) const {
    return ports_[ingress].config.xoff.value_or(ports_[ingress].share.reserve +
                                                dynamic_limit(ports_[ingress], shared_used_));
  }
  const BufferPlan& plan() const { return plan_; }
  Bytes charge_for(Bytes frame) const { return in_cells(frame, cell_); }
  Bytes shared_in_use() const { return shared_used_; }

  void list_hot_lines(std::size_t port, PrioritySet priorities, CacheLines& lines) const;

 private:
  /// How far XON lies below XOFF, unless it is set.
  static constexpr Bytes resume_gap = 3072;

  struct alignas(64) PortState {
    BufferPlan::PortShare share;
    AdmissionConfig config;
    std::array<Account, priority_count> lossless{};
    std::array<Bytes, priority_count> lossy{};
  };

  /// Below XOFF, and within the pool.
  bool fits(const PortState& port, const Account& account, Bytes size) const;
  Bytes dynamic_limit(const PortState& port, Bytes shared_used) const;
  /// The most that an account may hold for its peer to resume, given the pool's use.
  Bytes xon(const PortState& port, Bytes shared_used) const;

  BufferPlan plan_;
  Bytes cell_ = 1;
  Bytes shared_used_ = 0;
  Bytes headroom_used_ = 0;
  std::vector<PortState> ports_;
};

}  // namespace weft

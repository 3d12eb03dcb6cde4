#include "dataplane/switch/shared_buffer.hpp"

#include <algorithm>
#include <utility>

namespace weft {

void SharedBuffer::configure(const BufferConfig& buffer, std::span<const SwitchPortConfig> ports) {
  plan_ = plan_buffer(buffer, ports);
  cell_ = buffer.cell;
  per_cell_ = (Bytes{1} << cell_shift) / cell_ + 1;
  shared_ = plan_.shared;
  headroom_pool_ = plan_.headroom_pool;
  limits_.clear();
  limits_.reserve(ports.size());
  port_count_ = ports.size();

  uses_.resize(priority_count * port_count_);
  lossy_.resize(priority_count * port_count_);
  shared_used_ = 0;
  for (std::size_t port = 0; port < port_count_; ++port) {
    const AdmissionConfig& config = ports[port].settings.admission;
    const Bytes xoff = config.xoff.value_or(Limits::dynamic);
    const Limits limits{.reserve = plan_.ports[port].reserve,
                        .xoff = xoff,
                        .xon = std::max(Bytes{0}, config.xon.value_or(xoff - resume_gap)),
                        .alpha = config.alpha,
                        .headroom = plan_.ports[port].headroom};
    if (limits_.empty() || limits_.back() != limits) limits_.push_back(limits);
    for (Priority priority = 0; priority < priority_count; ++priority) {
      Use& each = use(port, priority);
      each.limits = &limits_.back();
      each.quiet_until = Time::min();
      each.port = static_cast<std::uint16_t>(port);
      each.priority = priority;
      if (each.watched_from >= 0) each.watch();
      shared_used_ += account(port, priority).shared + lossy_[place(port, priority)];
    }
  }
}

void SharedBuffer::list_hot_lines(Priority priority, CacheLines& lines) const {
  lines.add_range(this, &cell_);
  lines.add(limits_.data(), limits_.size() * sizeof(Limits));
  lines.add(&uses_[place(0, priority)], port_count_ * sizeof(Use));
}

SharedBuffer::Verdict SharedBuffer::admit_lossless(std::size_t ingress, Priority priority, Bytes frame) {
  Use& charged = use(ingress, priority);
  const Bytes size = charge_for(frame);
  if (!fits(charged, size))
    return charge_headroom(charged, size) ? Verdict::admit_and_pause : Verdict::refuse;
  charge(charged, size);
  return Verdict::admit;
}

bool SharedBuffer::admit_lossy(std::size_t egress, Priority priority, Bytes frame, Bytes instead_of) {
  Bytes& queued = lossy_[place(egress, priority)];
  const Bytes size = charge_for(frame) - charge_for(instead_of);
  if (size > 0 && queued > 0 &&
      (queued + size > dynamic_limit(limits_of(egress), shared_used_) || shared_used_ + size > shared_))
    return false;
  queued += size;
  shared_used_ += size;
  return true;
}

void SharedBuffer::release_lossy(std::size_t egress, Priority priority, Bytes frame) {
  lossy_[place(egress, priority)] -= charge_for(frame);
  shared_used_ -= charge_for(frame);
}

}  // namespace weft

#include "dataplane/switch/shared_buffer.hpp"

#include <algorithm>
#include <utility>

namespace weft {

void SharedBuffer::configure(const BufferConfig& buffer, std::span<const SwitchPortConfig> ports) {
  plan_ = plan_buffer(buffer, ports);
  cell_ = buffer.cell;
  ports_.resize(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports_[i].config = ports[i].settings.admission;
    ports_[i].share = plan_.ports[i];
  }
}

void SharedBuffer::list_hot_lines(std::size_t port, PrioritySet priorities, CacheLines& lines) const {
  lines.add(ports_[port].share);
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (contains(priorities, priority)) lines.add(account(port, priority));
  }
}

Bytes SharedBuffer::dynamic_limit(const PortState& port, Bytes shared_used) const {
  return static_cast<Bytes>(port.config.alpha * static_cast<double>(plan_.shared - shared_used));
}

Bytes SharedBuffer::xon(const PortState& port, Bytes shared_used) const {
  if (port.config.xoff) return std::max(Bytes{0}, port.config.xon.value_or(*port.config.xoff - resume_gap));
  return port.share.reserve + std::max(Bytes{0}, dynamic_limit(port, shared_used) - resume_gap);
}

bool SharedBuffer::fits(const PortState& port, const Account& account, Bytes size) const {
  const Bytes to_shared = size - std::clamp(port.share.reserve - account.reserved, Bytes{0}, size);
  const bool below_xoff =
      port.config.xoff ? account.total() + size <= *port.config.xoff
                       : to_shared == 0 || account.shared + to_shared <= dynamic_limit(port, shared_used_);
  return below_xoff && (shared_used_ + to_shared <= plan_.shared || to_shared == 0);
}

SharedBuffer::Verdict SharedBuffer::admit_lossless(std::size_t ingress, Priority priority, Bytes frame) {
  PortState& port = ports_[ingress];
  Account& account = port.lossless[priority];
  const Bytes size = charge_for(frame);
  if (fits(port, account, size)) {
    const Bytes to_reserve = std::clamp(port.share.reserve - account.reserved, Bytes{0}, size);
    const Bytes to_shared = size - to_reserve;
    account.reserved += to_reserve;
    account.shared += to_shared;
    shared_used_ += to_shared;
    return Verdict::admit;
  }
  if (account.headroom + size > port.share.headroom || headroom_used_ + size > plan_.headroom_pool)
    return Verdict::refuse;
  account.headroom += size;
  headroom_used_ += size;
  return Verdict::admit_and_pause;
}

bool SharedBuffer::release_lossless(std::size_t ingress, Priority priority, Bytes frame) {
  Account& account = ports_[ingress].lossless[priority];
  const Account rest = account.reduced_to(account.total() - charge_for(frame));
  headroom_used_ -= std::exchange(account.headroom, rest.headroom) - rest.headroom;
  shared_used_ -= std::exchange(account.shared, rest.shared) - rest.shared;
  account.reserved = rest.reserved;
  return may_resume(ingress, priority);
}

bool SharedBuffer::admit_lossy(std::size_t egress, Priority priority, Bytes frame) {
  PortState& port = ports_[egress];
  Bytes& queued = port.lossy[priority];
  const Bytes size = charge_for(frame);
  if (queued > 0 && (queued + size > dynamic_limit(port, shared_used_) || shared_used_ + size > plan_.shared))
    return false;
  queued += size;
  shared_used_ += size;
  return true;
}

void SharedBuffer::release_lossy(std::size_t egress, Priority priority, Bytes frame) {
  ports_[egress].lossy[priority] -= charge_for(frame);
  shared_used_ -= charge_for(frame);
}

}  // namespace weft

#include "sm/agent/long_transfers.hpp"

#include "sm/mad/attributes.hpp"

namespace weft {
namespace {

constexpr Field version{24, 8}, type{25, 8}, response_time{26, 5}, last{26, 1, 5}, first{26, 1, 6},
    segment_number{28, 32}, length_or_window{32, 32};
constexpr unsigned data_type = 1;
constexpr unsigned acknowledgement_type = 2;
/// A segment's payload includes the class's own header, which each repeats.
constexpr std::size_t payload_bytes = 220;
constexpr std::size_t data_bytes = Mad::size - sa::data;
constexpr std::size_t window = 64;
constexpr std::size_t most_transfers = 256;
constexpr Time patience = std::chrono::milliseconds(50);

std::size_t segments_of(const Mad& message) {
  return std::max<std::size_t>(1, (message.bytes.size() - sa::data + data_bytes - 1) / data_bytes);
}

}  // namespace

LongTransfers::LongTransfers(Clock& clock, Transmit transmit)
    : clock_(clock), transmit_(std::move(transmit)), timer_(clock, [this] { repeat(); }) {}

void LongTransfers::send(Mad message, const MadAddress& to) {
  if (outgoing_.size() == most_transfers) return;
  message.bytes.resize(std::max(message.bytes.size(), sa::data));
  const Key key{message.get(Mad::transaction), to.lid};
  send_window(outgoing_[key] = {std::move(message), to});
  if (!timer_.armed()) timer_.arm(clock_.now() + patience);
}

void LongTransfers::send_window(Outgoing& transfer) {
  const std::vector<std::uint8_t>& whole = transfer.message.bytes;
  const std::size_t count = segments_of(transfer.message);
  const std::size_t pad = sa::data + count * data_bytes - whole.size();
  while (transfer.sent < std::min(count, transfer.window_end)) {
    const std::size_t start = sa::data + transfer.sent++ * data_bytes;
    const bool is_first = transfer.sent == 1;
    const bool is_last = transfer.sent == count;
    Mad segment;
    std::copy_n(whole.data(), sa::data, segment.bytes.begin());
    std::copy_n(whole.data() + start, data_bytes - (is_last ? pad : 0), segment.from(sa::data).begin());
    segment.set(version, 1)
        .set(type, data_type)
        .set(response_time, 31)
        .set(first, is_first)
        .set(last, is_last)
        .set(segment_number, transfer.sent);
    transmit_(segment.set(length_or_window, is_first  ? count * payload_bytes - pad
                                            : is_last ? payload_bytes - pad
                                                      : 0),
              transfer.to);
  }
}

void LongTransfers::on_acknowledgement(const Mad& acknowledgement, const Key& key) {
  const auto found = outgoing_.find(key);
  if (found == outgoing_.end()) return;
  Outgoing& transfer = found->second;
  if (acknowledgement.get(type) != acknowledgement_type ||
      acknowledgement.get(segment_number) >= segments_of(transfer.message)) {
    outgoing_.erase(found);
  } else if (acknowledgement.get(segment_number) > transfer.acknowledged) {
    transfer.acknowledged = acknowledgement.get(segment_number);
    transfer.window_end = acknowledgement.get(length_or_window);
    transfer.silences = 0;
    send_window(transfer);
  }
}

void LongTransfers::repeat() {
  std::erase_if(outgoing_, [](const auto& entry) { return entry.second.silences > 8; });
  for (auto& [key, transfer] : outgoing_) {
    if (transfer.silences++ == 0) continue;
    transfer.sent = transfer.acknowledged;
    send_window(transfer);
  }
  if (!outgoing_.empty()) timer_.arm(clock_.now() + patience);
}

std::optional<Mad> LongTransfers::receive(const Mad& segment, const MadAddress& from) {
  const Key key{segment.get(Mad::transaction), from.lid};
  if (segment.get(type) != data_type) {
    on_acknowledgement(segment, key);
    return std::nullopt;
  }
  if (segment.get<bool>(first)) {
    if (incoming_.size() == most_transfers) incoming_.erase(incoming_.begin());
    incoming_[key] = {{{segment.bytes.begin(), segment.bytes.begin() + sa::data}}};
  }
  const auto found = incoming_.find(key);
  if (found == incoming_.end()) return std::nullopt;
  Incoming& transfer = found->second;
  const bool in_turn = segment.get(segment_number) == transfer.received + 1;
  const bool whole = in_turn && segment.get<bool>(last);
  if (in_turn) {
    const std::size_t pad = whole ? std::min(data_bytes, payload_bytes - segment.get(length_or_window)) : 0;
    transfer.message.bytes.insert(transfer.message.bytes.end(), segment.bytes.begin() + sa::data,
                                  segment.bytes.end() - static_cast<std::ptrdiff_t>(pad));
    ++transfer.received;
  }
  if (!in_turn || whole || transfer.received % (window / 2) == 1) {
    Mad acknowledgement;
    std::copy_n(segment.bytes.begin(), sa::data, acknowledgement.bytes.begin());
    acknowledgement.set(Mad::method_code, segment.get(Mad::method_code) ^ Mad::response_flag)
        .set(type, acknowledgement_type);
    transmit_(acknowledgement.set(first, 0)
                  .set(last, 0)
                  .set(segment_number, transfer.received)
                  .set(length_or_window, transfer.received + window),
              from);
  }
  return whole ? std::optional(std::move(incoming_.extract(found).mapped().message)) : std::nullopt;
}

}  // namespace weft

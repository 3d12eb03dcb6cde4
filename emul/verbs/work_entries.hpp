#pragma once

#include <span>

#include "emul/verbs/objects.hpp"

// The entries that the rxe provider writes into work queues, checked and converted.

namespace weft {

std::size_t send_entry_bytes(std::uint32_t segments, std::uint32_t inline_bytes);
std::size_t receive_entry_bytes(std::uint32_t segments);

/// An entry that makes no sense gives a request with its `error` set. Returns the number of a
/// datagram's address handle.
std::uint32_t read_send_entry(std::span<const std::uint8_t> entry, Service service, SendRequest& request);
/// Returns false if the ring is empty.
bool take_receive_entry(Ring& ring, ReceiveRequest& request);

ib_uverbs_wc send_completion(const SendRequest& request, Status status);
ib_uverbs_wc receive_completion(const ReceiveRequest& request, const ReceiveResult& result);

}  // namespace weft

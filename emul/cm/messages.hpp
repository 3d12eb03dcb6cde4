#pragma once

#include <vector>

#include "emul/nic/work.hpp"
#include "sm/mad/mad.hpp"

// The messages of InfiniBand's communication manager. Field offsets count from the datagram's start.
namespace weft::cm {

enum class Message : std::uint16_t {
  request = 0x10,
  receipt,  // "it will take a while"
  reject,
  reply,
  ready,
  disconnect,
  disconnected,
  lookup,  // of a datagram service's queue pair
  lookup_reply,
};

/// Why a request is rejected.
namespace reason {
inline constexpr std::uint16_t timeout = 4;
inline constexpr std::uint16_t no_such_service = 8;
inline constexpr std::uint16_t consumer = 28;
}  // namespace reason

/// The sender's identifier of the connection, and the receiver's.
inline constexpr Field own_id{24, 32}, peer_id{28, 32};
inline constexpr Field service_id{32, 64};
inline constexpr Field answered_message{32, 2};  // of a receipt or a rejection: 0 a request, 1 a reply
inline constexpr Field receipt_timeout{33, 5};
inline constexpr Field reject_reason{34, 16};
inline constexpr Field disconnect_qp{32, 24};
inline constexpr Field lookup_status{28, 8};

/// 4.096 us times a power of two, as InfiniBand gives its timeouts.
constexpr Time timeout_of(unsigned exponent) { return std::chrono::nanoseconds(4096LL << exponent); }
/// The values that Linux uses.
inline constexpr unsigned response_timeout = 20;
inline constexpr unsigned most_retries = 15;

/// What one side says of its queue pair.
struct Offer {
  std::uint32_t qp = 0;
  std::uint32_t queue_key = 0;
  Psn first_expected;
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t retry_count = 0;
  std::uint8_t rnr_retry_count = 0;
  bool flow_control = false;
  bool shared_receives = false;
  std::vector<std::uint8_t> private_data;
};

/// What the active side chooses for both.
struct Terms {
  std::uint64_t service_id = 0;
  Service service = Service::rc;
  Gid own_gid;
  Gid peer_gid;
  Path path;
  Lid own_lid = Lid::permissive;
  std::uint16_t partition = default_partition;
  std::uint8_t mtu_code = 0;
  std::uint8_t rate_code = 0;
  std::uint8_t ack_timeout = 0;
};

Mad blank(Message message, std::uint64_t transaction);
/// How much private data a message holds. It lies at the end.
std::size_t private_bytes(Message message);
/// These do what they can for any message: all have private data.
void write_offer(Mad& mad, const Offer& offer, std::uint64_t guid);
Offer read_offer(const Mad& mad);
void write_terms(Mad& request, const Terms& terms);
/// As the passive side sees them.
Terms read_terms(const Mad& request, const Path& from);

}  // namespace weft::cm

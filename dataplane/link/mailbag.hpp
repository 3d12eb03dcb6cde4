#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "dataplane/core/cache_lines.hpp"
#include "dataplane/core/event.hpp"
#include "dataplane/wire/packet_pool.hpp"

namespace weft {

/// Frames on their way from one partition's links to another's. The receiver copies packets into its own
/// pool, and the sender then takes the originals back. Slips and signals just change hands.
class alignas(128) Mailbag {
 public:
  struct Letter {
    Letter() = default;
    Letter(const Posting& what, std::uint32_t to_node, std::uint16_t to_port) : node(to_node), port(to_port) {
      posting.assign(what, what.ticket);
    }

    Posting posting;  // its data is the Cargo
    std::uint32_t node;
    std::uint16_t port;
  };

  void put(const Posting& posting, std::uint32_t node, std::uint16_t port) {
    earliest_ = lesser(earliest_, posting.at);
    std::vector<Letter>& letters = Cargo::from(posting.data).is_packet() ? packets_ : slips_;
    fetch_beyond(&letters.emplace_back(posting, node, port), 8 * sizeof(Letter));
  }

  /// Of the letters put in since take_earliest().
  Time earliest() const { return earliest_; }
  Time take_earliest() { return std::exchange(earliest_, never); }

  /// Calls back with each letter, its frame now this pool's. One from another process has no target.
  template <typename Take>
  void unpack(PacketPool& pool, Take take) {
    for (const Letter& letter : slips_) {
      fetch_beyond(&letter, 24 * sizeof(Letter));
      take(letter);
    }
    for_each_packet([&](Letter letter, const Packet& packet) {
      letter.posting.data = pool.take_over(&packet, packet.body).release();
      take(letter);
    });
    for (const std::uint8_t* next = parcel_.data(); next < parcel_.data() + parcel_.size();) {
      Letter letter{};
      std::memcpy(&letter, next, sizeof letter);
      PacketPtr packet = pool.take_over(next + sizeof letter, next + sizeof letter + sizeof(Packet));
      next += sizeof letter + sizeof(Packet) + packet->bytes().size();
      letter.posting.target = nullptr;
      letter.posting.data = packet.release();
      take(letter);
    }
    parcel_.clear();
  }

  /// For the sender, once it has been unpacked.
  void clear() {
    for_each_packet(
        [](const Letter& /*letter*/, Packet& packet) { PacketPool::hand_over(PacketPtr(&packet)); });
    packets_.clear();
    slips_.clear();
    earliest_ = never;
  }

  /// For a part in another process, which gets them as plain bytes. The pool is the sender's.
  void empty_into(std::vector<std::uint8_t>& parcel, PacketPool& pool) {
    const auto append = [&parcel](const void* data, std::size_t size) {
      const auto* first = static_cast<const std::uint8_t*>(data);
      parcel.insert(parcel.end(), first, first + size);
    };
    for (Letter& letter : slips_) {
      letter.posting.data = &pool.unfold(Cargo::from(letter.posting.data));
      packets_.push_back(letter);
    }
    for_each_packet([&](const Letter& letter, const Packet& packet) {
      append(&letter, sizeof letter);
      append(&packet, sizeof packet);
      append(packet.body, packet.bytes().size());
    });
    clear();
  }

  void refill(std::vector<std::uint8_t> parcel) { parcel_ = std::move(parcel); }

 private:
  /// Fetches each into the cache ahead of its turn.
  template <typename Visit>
  void for_each_packet(Visit visit) const {
    constexpr std::size_t ahead = 8;
    for (std::size_t i = 0; i < packets_.size(); ++i) {
      const auto* soon =
          static_cast<const char*>(packets_[std::min(i + ahead, packets_.size() - 1)].posting.data);
      for (std::size_t offset = 0; offset < sizeof(Packet); offset += CacheLines::line_bytes)
        __builtin_prefetch(soon + offset);
      visit(packets_[i], *static_cast<Packet*>(packets_[i].posting.data));
    }
  }

  std::vector<Letter> slips_;
  std::vector<Letter> packets_;
  std::vector<std::uint8_t> parcel_;
  Time earliest_ = never;
};

}  // namespace weft

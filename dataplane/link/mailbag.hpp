#pragma once

#include <cstring>
#include <vector>

#include "dataplane/core/cache_lines.hpp"
#include "dataplane/wire/packet_pool.hpp"

namespace weft {

/// Frames on their way from one partition's links to another's. The receiver copies them into its own pool,
/// and the sender then takes the originals back.
class alignas(128) Mailbag {
 public:
  struct Label {
    Time at;
    std::uint64_t order;
    Ticket ticket;
    std::uint32_t node;
    std::uint16_t port;
  };

  void put(Label label, PacketPtr packet) {
    earliest_ = std::min(earliest_, label.at);
    letters_.push_back({label, packet.release()});
  }
  Time earliest() const { return earliest_; }

  /// Calls back with each frame, now in this pool.
  template <typename Take>
  void unpack(PacketPool& pool, Take take) {
    for_each_letter(sizeof(Packet), [&](const Letter& letter) {
      take(letter.label, pool.take_over(letter.packet, letter.packet->body));
    });
    for (const std::uint8_t* next = parcel_.data(); next < parcel_.data() + parcel_.size();) {
      Label label{};
      std::memcpy(&label, next, sizeof label);
      PacketPtr packet = pool.take_over(next + sizeof label, next + sizeof label + sizeof(Packet));
      next += sizeof label + sizeof(Packet) + packet->bytes().size();
      take(label, std::move(packet));
    }
    parcel_.clear();
  }
  /// For the sender, once it has been unpacked.
  void clear() {
    for_each_letter(2 * CacheLines::line_bytes,
                    [](const Letter& letter) { PacketPool::hand_over(PacketPtr(letter.packet)); });
    letters_.clear();
    earliest_ = never;
  }

  /// For a part in another process, which gets them as plain bytes.
  void empty_into(std::vector<std::uint8_t>& parcel) {
    const auto append = [&parcel](const void* data, std::size_t size) {
      const auto* first = static_cast<const std::uint8_t*>(data);
      parcel.insert(parcel.end(), first, first + size);
    };
    for_each_letter(sizeof(Packet), [&](const Letter& letter) {
      append(&letter.label, sizeof letter.label);
      append(letter.packet, sizeof(Packet));
      append(letter.packet->body, letter.packet->bytes().size());
    });
    clear();
  }
  void refill(std::vector<std::uint8_t> parcel) { parcel_ = std::move(parcel); }

 private:
  struct Letter {
    Label label;
    Packet* packet;
  };

  /// Fetches so many bytes of each packet into the cache ahead of its turn.
  template <typename Visit>
  void for_each_letter(std::size_t bytes, Visit visit) const {
    constexpr std::size_t ahead = 8;
    for (std::size_t i = 0; i < letters_.size(); ++i) {
      const auto* soon =
          reinterpret_cast<const char*>(letters_[std::min(i + ahead, letters_.size() - 1)].packet);
      for (std::size_t offset = 0; offset < bytes; offset += CacheLines::line_bytes)
        __builtin_prefetch(soon + offset);
      visit(letters_[i]);
    }
  }

  std::vector<Letter> letters_;
  std::vector<std::uint8_t> parcel_;
  Time earliest_ = never;
};

}  // namespace weft

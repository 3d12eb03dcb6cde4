#pragma once

#include <cstring>
#include <vector>

#include "dataplane/wire/packet_pool.hpp"

namespace weft {

/// Frames on their way from one partition's links to another's, as plain bytes.
class Mailbag {
 public:
  struct Label {
    Time at;
    std::uint64_t order;
    std::uint32_t node;
    std::uint16_t port;
  };

  void put(Label label, PacketPtr packet) {
    earliest_ = std::min(earliest_, label.at);
    append(&label, sizeof label);
    append(packet.get(), sizeof(Packet));
    if (packet->body != nullptr) append(packet->body, packet->body_bytes);
    PacketPool::hand_over(std::move(packet));
  }

  /// Calls back with each frame, now in this pool, and empties the bag.
  template <typename Take>
  void unpack(PacketPool& pool, Take take) {
    for (const std::uint8_t* next = bytes_.data(); next < bytes_.data() + bytes_.size();) {
      Label label{};
      std::memcpy(&label, next, sizeof label);
      PacketPtr packet = pool.take_over(next + sizeof label);
      next += sizeof label + sizeof(Packet);
      if (packet->body != nullptr) {
        std::memcpy(pool.add_body(*packet, packet->body_bytes).data(), next, packet->body_bytes);
        next += packet->body_bytes;
      }
      take(label, std::move(packet));
    }
    clear();
  }

  Time earliest() const { return earliest_; }

  /// For a part in another process.
  void empty_into(std::vector<std::uint8_t>& parcel) {
    parcel.insert(parcel.end(), bytes_.begin(), bytes_.end());
    clear();
  }
  void refill(std::vector<std::uint8_t> parcel) { bytes_ = std::move(parcel); }

 private:
  void clear() {
    bytes_.clear();
    earliest_ = never;
  }
  void append(const void* data, std::size_t size) {
    const auto* first = static_cast<const std::uint8_t*>(data);
    bytes_.insert(bytes_.end(), first, first + size);
  }

  std::vector<std::uint8_t> bytes_;
  Time earliest_ = never;
};

}  // namespace weft

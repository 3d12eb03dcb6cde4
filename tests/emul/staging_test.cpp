#include "emul/nic/staging.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace weft {
namespace {

constexpr std::uint32_t packet_bytes = 4096;

std::vector<std::uint8_t> message_of(std::size_t size) {
  std::vector<std::uint8_t> bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::uint8_t>(i % 251);
  return bytes;
}

TEST(Staging, MovesAMessageInBatchesOf64KiB) {
  for (const std::uint32_t length : {1U, packet_bytes, packet_bytes + 1, 65536U, 65537U, 200'000U}) {
    const std::vector<std::uint8_t> source = message_of(length);
    std::vector<std::uint8_t> target(length);
    ReadAhead outgoing;
    WriteBehind incoming;
    unsigned loads = 0;
    unsigned stores = 0;
    for (std::uint32_t offset = 0; offset < length; offset += packet_bytes) {
      std::vector<std::uint8_t> packet(std::min(packet_bytes, length - offset));
      outgoing.read(offset, packet.size(), length - offset, packet.data(),
                    [&](std::uint32_t size, std::uint8_t* into) {
                      std::copy_n(&source[offset], size, into);
                      return ++loads > 0;
                    });
      incoming.write(offset, packet.size(), packet.data(), offset + packet_bytes >= length,
                     [&](std::uint64_t at, std::uint32_t size, const std::uint8_t* from) {
                       std::copy_n(from, size, &target[at]);
                       return ++stores > 0;
                     });
    }
    EXPECT_EQ(target, source);
    EXPECT_EQ(loads, (length + 65535) / 65536);
    EXPECT_EQ(stores, loads);
  }
}

TEST(Staging, DropsWhatAnAbandonedMessageLeft) {
  const std::vector<std::uint8_t> packet = message_of(packet_bytes);
  WriteBehind incoming;
  std::uint32_t stored = 0;
  const auto store = [&](std::uint64_t /*at*/, std::uint32_t size, const std::uint8_t* /*from*/) {
    return (stored += size) > 0;
  };
  incoming.write(0, packet_bytes, packet.data(), false, store);
  incoming.write(0, 10, packet.data(), true, store);
  EXPECT_EQ(stored, 10);
}

}  // namespace
}  // namespace weft

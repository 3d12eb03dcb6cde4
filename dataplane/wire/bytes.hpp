#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

using ByteSpan = std::span<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Reads big-endian fields. Past the end it gives zeros and remembers the overrun.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  template <typename Field, std::size_t Size = sizeof(Field)>
  void field(Field& value) {
    std::uint64_t bits = 0;
    if (rest_.size() < Size) {
      overrun_ = true;
    } else {
      for (std::size_t i = 0; i < Size; ++i) bits = bits << 8 | rest_[i];
      rest_ = rest_.subspan(Size);
    }
    value = static_cast<Field>(bits);
  }
  template <typename Field>
  Field take() {
    Field value{};
    field(value);
    return value;
  }

  ByteView rest() const { return rest_; }
  bool overrun() const { return overrun_; }

 private:
  ByteView rest_;
  bool overrun_ = false;
};

/// Writes big-endian fields into space that the caller has sized.
class ByteWriter {
 public:
  explicit ByteWriter(std::uint8_t* start) : next_(start) {}

  template <typename Field, std::size_t Size = sizeof(Field)>
  void field(const Field& value) {
    for (std::size_t i = Size; i-- > 0;)
      *next_++ = static_cast<std::uint8_t>(static_cast<std::uint64_t>(value) >> (8 * i));
  }

  std::uint8_t* position() const { return next_; }

 private:
  std::uint8_t* next_;
};

/// Reads or writes a field that is narrower on the wire than in memory.
template <std::size_t Size, typename Stream, typename Field>
void narrow_field(Stream& stream, Field& value) {
  stream.template field<std::remove_const_t<Field>, Size>(value);
}

/// The Internet checksum of RFC 1071. It is zero over bytes that hold a correct one.
constexpr std::uint16_t internet_checksum(ByteView bytes) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return static_cast<std::uint16_t>(~sum);
}

}  // namespace weft

#pragma once

#include <array>
#include <cstdint>

#include "dataplane/wire/bytes.hpp"

namespace weft {

/// A big-endian field of up to 64 bits. `skip` counts from the highest bit of its first byte.
struct Field {
  std::uint16_t byte;
  std::uint8_t bits;
  std::uint8_t skip = 0;

  std::uint64_t get(ByteView bytes) const;
  void set(ByteSpan bytes, std::uint64_t value) const;
};

enum class MadClass : std::uint8_t { connection = 0x07 };

enum class Method : std::uint8_t { send = 0x03 };

/// A management datagram: a common header, and then what its class defines.
struct Mad {
  static constexpr std::size_t size = 256;
  static constexpr std::size_t header_bytes = 24;
  static constexpr Field base_version{0, 8}, class_code{1, 8}, class_version{2, 8}, method_code{3, 8},
      status{4, 16}, transaction{8, 64}, attribute{16, 16}, modifier{20, 32};

  static Mad make(MadClass kind, Method method, std::uint16_t attribute, std::uint64_t transaction);

  /// As a narrower type, where the field is known to fit.
  template <typename Value = std::uint64_t>
  Value get(Field field) const {
    return static_cast<Value>(field.get(bytes));
  }
  template <typename Value>
  Mad& set(Field field, Value value) {
    field.set(bytes, static_cast<std::uint64_t>(value));
    return *this;
  }
  MadClass kind() const { return get<MadClass>(class_code); }
  Method method() const { return get<Method>(method_code); }
  ByteSpan from(std::size_t offset) { return ByteSpan(bytes).subspan(offset); }
  ByteView from(std::size_t offset) const { return ByteView(bytes).subspan(offset); }

  std::array<std::uint8_t, size> bytes{};
};

}  // namespace weft

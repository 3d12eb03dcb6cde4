#include "sm/mad/mad.hpp"

#include "sm/mad/attributes.hpp"

namespace weft {

std::uint64_t Field::get(ByteView bytes) const {
  const int count = (skip + bits + 7) / 8;
  std::uint64_t value = 0;
  for (int i = 0; i < count; ++i) value = value << 8 | bytes[byte + i];
  return value >> (8 * count - skip - bits) & ~0ULL >> (64 - bits);
}

void Field::set(ByteSpan bytes, std::uint64_t value) const {
  const int count = (skip + bits + 7) / 8;
  const int shift = 8 * count - skip - bits;
  std::uint64_t mask = ~0ULL >> (64 - bits) << shift;
  value <<= shift;
  for (int i = count - 1; i >= 0; --i, mask >>= 8, value >>= 8)
    bytes[byte + i] = static_cast<std::uint8_t>((bytes[byte + i] & ~mask) | (value & mask));
}

Mad Mad::make(MadClass kind, Method method, std::uint16_t attribute_id, std::uint64_t transaction_id) {
  const bool first_version =
      kind == MadClass::subnet || kind == MadClass::directed || kind == MadClass::performance;
  Mad mad;
  mad.set(base_version, 1)
      .set(class_code, kind)
      .set(class_version, first_version ? 1 : 2)
      .set(method_code, method);
  return mad.set(attribute, attribute_id).set(transaction, transaction_id);
}

Mad Mad::response(std::uint16_t code) const {
  Mad mad = *this;
  mad.set(method_code,
          response_flag | static_cast<std::uint8_t>(method() == Method::set ? Method::get : method()));
  return mad.set(smp::returning, kind() == MadClass::directed).set(status, code);
}

}  // namespace weft

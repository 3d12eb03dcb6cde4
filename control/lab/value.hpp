#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/core/error.hpp"
#include "dataplane/core/units.hpp"

namespace weft {

/// An InputError that already says where.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

/// A piece of a lab file, which knows where it came from. The `as_` methods check and convert it,
/// and throw errors that give the place.
struct Value {
  enum class Kind : std::uint8_t { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  std::string place;  // "file:line", or the option that set it
  std::string key;    // in the map that holds it
  std::string text;
  std::vector<Value> items;  // of a list or a map

  static Value scalar(std::string text, std::string place = {});

  const Value* find(std::string_view name) const;
  Value* find(std::string_view name);
  const Value& at(std::string_view name) const;
  /// Refuses a map with any other key.
  void allow_keys(const std::vector<std::string>& keys) const;
  bool is(std::string_view word) const;

  [[noreturn]] void fail(const std::string& message) const;
  /// Runs `action`, and gives this value's place to any InputError without one.
  template <typename Action>
  decltype(auto) here(Action action) const {
    try {
      return action();
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  const std::string& as_text() const;
  /// Nothing counts as an empty list or map.
  const std::vector<Value>& as_list() const;
  const std::vector<Value>& as_map() const;
  /// The items of a list, or a lone value.
  std::vector<Value> as_one_or_more() const;
  bool as_flag() const;
  std::int64_t as_integer(std::int64_t least, std::int64_t most) const;
  double as_fraction(double least = 0, double most = 1) const;
  Bytes as_size(Bytes least = 0, Bytes most = Bytes{1} << 50) const;
  Time as_time(Time least = {}, Time most = std::chrono::hours(24)) const;
  Rate as_rate() const;
  /// The index of the word that the value is.
  std::size_t as_choice(const std::vector<std::string>& words) const;
  /// For enumerations whose members are in the order of `words`.
  template <typename Enum>
  Enum as_enum(const std::vector<std::string>& words) const {
    return static_cast<Enum>(as_choice(words));
  }
};

}  // namespace weft

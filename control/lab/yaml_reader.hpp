#pragma once

#include <optional>
#include <string>

#include "control/lab/value.hpp"

namespace weft {

inline constexpr std::size_t max_file_bytes = 64 << 20;
inline constexpr int max_nesting = 32;
std::string nests_too_deeply();

/// Reads one YAML document, expanding aliases and merge keys within limits. Places are `source`, with or
/// without a line.
Value read_yaml(const std::string& text, const std::string& source, bool with_lines);

// Its two ways. The first is for the thousands of lines that programs write, and leaves all else, and every
// error, to the second.
std::optional<Value> read_simple_yaml(const std::string& text, const std::string& source, bool with_lines);
Value read_any_yaml(const std::string& text, const std::string& source, bool with_lines);

}  // namespace weft

#pragma once

#include <nlohmann/json.hpp>

namespace weft {

/// Keeps keys in the order they were added.
using Json = nlohmann::ordered_json;

/// Indented, with a final newline. Bytes that are not UTF-8, as programs may print, are replaced.
std::string to_text(const Json& json);
/// The same on one line, without a newline.
std::string to_line(const Json& json);

}  // namespace weft

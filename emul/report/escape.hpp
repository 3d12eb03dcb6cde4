#pragma once

#include <string>
#include <string_view>

#include "emul/report/json.hpp"

namespace weft {

/// Text that stays text in HTML and XML.
std::string escape_markup(std::string_view text);

/// A list of objects, under the keys of them all. Text that a spreadsheet would take for a formula gets an
/// apostrophe before it.
std::string to_csv(const Json& rows);

}  // namespace weft

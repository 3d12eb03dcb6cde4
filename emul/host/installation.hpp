#pragma once

#include <string>

namespace weft {

/// One of Weft's own files in lib/weft, found from where the running program is.
std::string installed_file(const std::string& name);

/// A program's path, or nothing.
std::string find_on_path(const std::string& name);

}  // namespace weft

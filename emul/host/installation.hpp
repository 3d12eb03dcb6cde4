#pragma once

#include <string>

namespace weft {

/// Where Weft's own files are: lib/weft, found from where the running program is.
std::string library_folder();
/// One of them, which must be there.
std::string installed_file(const std::string& name);

/// A program's path, or nothing.
std::string find_on_path(const std::string& name);

}  // namespace weft

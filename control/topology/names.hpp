#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Throws unless the name is safe as a host name and in a file name: letters, digits, '-', '_',
/// '.' and any of `also`, starting with a letter or digit.
void check_name(const std::string& name, std::string_view also = {});

/// The nearest valid name to any text.
std::string sanitised_name(std::string text);

/// "; did you mean 'x'?" with the nearest candidate, or nothing if there are none.
std::string suggestion(const std::string& given, const std::vector<std::string>& candidates);

/// "a, b, c", cut short if there are many.
std::string listing(const std::vector<std::string>& names, std::size_t most = 12);

}  // namespace weft

#pragma once

#include <string>

namespace CLI {
class App;
}

// What is written from the declarations of commands and settings.

namespace weft {

std::string manual_page(const CLI::App& program);
std::string bash_completion(const CLI::App& program);
/// A JSON Schema of lab files. It knows the keys; values are for `weft check` to judge.
std::string lab_schema();

}  // namespace weft

#pragma once

#include <string>

namespace YAML {
class EventHandler;
}

namespace weft {

/// Gives the handler the events that yaml-cpp's parser would, several times as fast, if the text is one
/// document of maps, lists and scalars in printable ASCII. Otherwise it stops somewhere and returns false.
bool parse_simple_yaml(const std::string& text, YAML::EventHandler& handler);

}  // namespace weft

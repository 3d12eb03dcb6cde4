#include "control/lab/simple_yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml.h>

#include <algorithm>
#include <memory>
#include <string_view>

namespace weft {
namespace {

/// Leaves out the signs of anchors, tags, directives, block scalars, explicit keys and escapes, where the two
/// parsers differ in details.
bool is_simple(std::string_view text) {
  return std::ranges::none_of(text, [](char letter) {
    constexpr std::string_view signs = "&*!%|>?\\@`";
    return (letter < ' ' && letter != '\n') || letter > '~' || signs.find(letter) != std::string_view::npos;
  });
}

bool pass_scalar(const yaml_event_t& event, const YAML::Mark& mark, YAML::EventHandler& handler) {
  const std::string text(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
  const bool plain = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
  if (event.end_mark.line != event.start_mark.line) return false;
  if (plain && (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL"))
    return false;
  handler.OnScalar(mark, {}, YAML::NullAnchor, text);
  return true;
}

}  // namespace

bool parse_simple_yaml(const std::string& text, YAML::EventHandler& handler) {
  if (!is_simple(text)) return false;
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return false;
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_guard(&parser,
                                                                                   yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_guard(&event, yaml_event_delete);
    YAML::Mark mark;
    mark.line = static_cast<int>(event.start_mark.line);
    switch (event.type) {
      case YAML_SCALAR_EVENT:
        if (!pass_scalar(event, mark, handler)) return false;
        break;
      case YAML_SEQUENCE_START_EVENT:
        handler.OnSequenceStart(mark, {}, YAML::NullAnchor, YAML::EmitterStyle::Default);
        break;
      case YAML_SEQUENCE_END_EVENT:
        handler.OnSequenceEnd();
        break;
      case YAML_MAPPING_START_EVENT:
        handler.OnMapStart(mark, {}, YAML::NullAnchor, YAML::EmitterStyle::Default);
        break;
      case YAML_MAPPING_END_EVENT:
        handler.OnMapEnd();
        break;
      case YAML_STREAM_END_EVENT:
        return true;
      default:
        break;
    }
  }
  return false;
}

}  // namespace weft

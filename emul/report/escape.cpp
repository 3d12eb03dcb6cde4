#include "emul/report/escape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace weft {
namespace {

std::string csv_cell(const Json& value) {
  if (!value.is_string() && !value.is_structured()) return value.is_null() ? "" : value.dump();
  const std::string text = value.is_string() ? value.get<std::string>() : to_line(value);
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of("\",;\r\n") != std::string::npos ? '"' + cell + '"' : cell;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  // By way of JSON, which replaces bytes that are not UTF-8.
  for (const char letter : Json::parse(to_line(Json(text))).get<std::string>()) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{letter});
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string to_csv(const Json& rows) {
  std::vector<std::string> keys;
  for (const Json& row : rows) {
    for (const auto& [key, value] : row.items()) {
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  }
  std::string text;
  for (std::size_t line = 0; line <= rows.size(); ++line) {
    std::vector<std::string> cells;
    cells.reserve(keys.size());
    for (const std::string& key : keys)
      cells.push_back(csv_cell(line == 0 ? Json(key) : rows[line - 1].value(key, Json())));
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace weft

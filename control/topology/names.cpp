#include "control/topology/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "dataplane/core/error.hpp"

namespace weft {
namespace {

constexpr std::size_t max_name_length = 63;

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
bool is_name_character(char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == std::tolower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

void check_name(const std::string& name, std::string_view also) {
  const auto allowed = [also](char c) {
    return is_name_character(c) || also.find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > max_name_length || !is_alphanumeric(name[0]) ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    throw InputError(fmt::format(
        "'{}' cannot be a name: use up to {} letters, digits and '-_.{}', starting with a letter or digit",
        name, max_name_length, also));
  }
}

std::string sanitised_name(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return !is_name_character(c); }, '-');
  text.erase(text.begin(), std::find_if(text.begin(), text.end(), is_alphanumeric));
  return text.empty() ? "lab" : text.substr(0, max_name_length);
}

std::string suggestion(const std::string& given, const std::vector<std::string>& candidates) {
  const std::string_view start = std::string_view(given).substr(0, max_name_length);
  const auto nearest = std::min_element(
      candidates.begin(), candidates.end(),
      [start](const auto& a, const auto& b) { return edit_distance(start, a) < edit_distance(start, b); });
  return nearest == candidates.end() ? "" : fmt::format("; did you mean '{}'?", *nearest);
}

std::string listing(const std::vector<std::string>& names, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) text += (i > 0 ? ", " : "") + names[i];
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return names.empty() ? "none" : text;
}

}  // namespace weft

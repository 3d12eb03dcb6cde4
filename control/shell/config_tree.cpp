#include "control/shell/config_tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "control/lab/text.hpp"
#include "control/topology/names.hpp"
#include "dataplane/core/error.hpp"

namespace weft::shell {
namespace {

constexpr const char* decimal_digits = "0123456789";

/// "1/3" of "Eth1/3", or nothing if it is another kind of interface.
std::string ethernet_number(const std::string& name) {
  const std::size_t start = name.find_first_of(decimal_digits);
  const bool fits = start != std::string::npos && start > 0 &&
                    std::string_view("ethernet").starts_with(lower_case(name.substr(0, start))) &&
                    name.find_first_not_of("0123456789/-", start) == std::string::npos;
  return fits ? name.substr(start) : "";
}

std::string find_interface(const std::string& name, const Words& known) {
  const std::string number = ethernet_number(name);
  if (known.empty() && !number.empty()) return "Ethernet" + number;
  for (const std::string& prefix : Words{"", "1/"}) {
    for (const std::string& each : known) {
      if (lower_case(each) == lower_case(name) ||
          (!number.empty() && ethernet_number(each) == prefix + number))
        return each;
    }
  }
  throw InputError(known.empty()
                       ? name + " is not an Ethernet port"
                       : fmt::format("there is no interface {}; there are {}", name, listing(known, 6)));
}

}  // namespace

const Line* Line::find(const std::string& child_key) const {
  const auto found = std::ranges::find(children, child_key, &Line::key);
  return found != children.end() ? &*found : nullptr;
}

Line& Line::put(const std::string& child_key, const Words& child_words) {
  const auto found = std::ranges::find(children, child_key, &Line::key);
  Line& line = found != children.end() ? *found : children.emplace_back(Line{child_key});
  line.words = child_words;
  return line;
}

std::string Line::after(const std::string& keyword) const {
  const auto found = std::ranges::find(words, keyword);
  return words.end() - found > 1 ? *(found + 1) : "";
}

std::string config_text(const Line& config, const Line& start, bool whole, const std::string& indent) {
  std::string text;
  for (const Line& line : start.children) {
    if (config.find(line.key) == nullptr) text += fmt::format("{}no {}\n", indent, line.key);
  }
  // Interfaces come last, after what they refer to.
  for (const bool interfaces : {false, true}) {
    for (const Line& line : config.children) {
      if ((line.words[0] == "interface") != interfaces) continue;
      const Line* before = start.find(line.key);
      const std::string inside =
          config_text(line, before != nullptr ? *before : Line{}, whole, indent + "  ");
      if (whole || before == nullptr || before->words != line.words || !inside.empty())
        text += fmt::format("{}{}\n{}", indent, joined(line.words), inside);
    }
  }
  return text;
}

std::string interface_name(const std::string& port) {
  return port.find_first_not_of(decimal_digits) == std::string::npos ? "Ethernet1/" + port : port;
}

Words find_interfaces(const std::string& text, const Words& known) {
  constexpr int widest_range = 4096;
  std::string list = text;
  std::erase(list, ' ');
  std::ranges::replace(list, ',', ' ');
  Words found;
  for (const std::string& item : words_of(list)) {
    const std::size_t dash = item.rfind('-');
    const std::size_t stem =
        dash == std::string::npos || dash == 0 ? 0 : item.find_last_not_of(decimal_digits, dash - 1) + 1;
    const bool is_range =
        stem > 0 && stem < dash && item.size() - stem < 10 && std::ranges::find(known, item) == known.end();
    const std::vector<int> numbers = is_range ? numbers_in(item.substr(stem)) : std::vector<int>{};
    if (numbers.empty() || numbers.size() > widest_range) found.push_back(find_interface(item, known));
    for (std::size_t i = 0; numbers.size() <= widest_range && i < numbers.size(); ++i)
      found.push_back(find_interface(item.substr(0, stem) + std::to_string(numbers[i]), known));
  }
  if (found.empty()) throw InputError("name an interface, like Ethernet1/1");
  return found;
}

}  // namespace weft::shell

#include "emul/report/page.hpp"

namespace weft {
namespace {

// The build makes this of the files in page/.
constexpr std::string_view page_text =
#include "report_page.inc"
    ;

}  // namespace

std::string report_page(const Json& data, bool live) {
  // Inside a script element, only "<" could end the data.
  std::string json;
  for (const char letter : to_line({{"live", live}, {"data", data}}))
    json += letter == '<' ? "\\u003c" : std::string(1, letter);
  std::string page(page_text);
  constexpr std::string_view slot = "\"DATA\"";
  return page.replace(page.find(slot), slot.size(), json);
}

}  // namespace weft

// The quick way to read YAML must read just what the other does, or leave the text to it.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "control/lab/yaml_reader.hpp"
#include "dataplane/core/random.hpp"

namespace weft {
namespace {

std::string spelt_out(const Value& value) {
  std::string text =
      fmt::format("({} at {} <{}> <{}>", static_cast<int>(value.kind), value.place, value.key, value.text);
  for (const Value& item : value.items) text += spelt_out(item);
  return text + ")";
}

/// Returns whether the quick way took it.
bool compare_readers(const std::string& text) {
  const std::optional<Value> quick = read_simple_yaml(text, "lab.yaml", true);
  if (!quick) return false;
  try {
    EXPECT_EQ(spelt_out(*quick), spelt_out(read_any_yaml(text, "lab.yaml", true))) << text;
  } catch (const InputError& error) {
    ADD_FAILURE() << error.what() << "\n" << text;
  }
  return true;
}

const std::string generated_lab = R"(# Made by a program.
topology:
  fat_tree: {k: 4}
  links:
  - ["a:1", b]
  - from: 'it''s'
    to: b:2
traffic:
  - {from: h1, to: h7, size: 2 MB}  # the first
  - {"from": "h2", "to": [h3, -1],
     "size": 2000000}
)";

TEST(SimpleYaml, TakesWhatProgramsWriteAndLeavesTheRest) {
  EXPECT_TRUE(compare_readers(generated_lab));
  for (const char* text : {"a: &x 1\nb: *x", "a: |\n  b", "a:", "a: null", "a: 1\n\t\n", "a: 1\na: 2", "a: [",
                           "a: 1\n---\nb: 2", "a: caf\xC3\xA9"})
    EXPECT_FALSE(compare_readers(text)) << text;
}

TEST(SimpleYaml, AgreesWithTheOtherReaderAfterTypingErrors) {
  const std::vector<std::string> pieces{"",   " ", "  ", "\n", "\n  ", ":", ": ",  "-",   "- ",  ",",  "[",
                                        "]",  "{", "}",  "#",  " #",   "'", "\"",  "a",   "~",   "<<", "=",
                                        "\t", "?", "&",  "|",  "\\",   "%", "---", "...", "null"};
  Random random(1, "yaml");
  int taken = 0;
  for (int round = 0; round < 8000 && !HasFailure(); ++round) {
    std::string text = round % 2 == 0 ? generated_lab : "a: b";
    for (auto edits = 1 + random.below(5); edits > 0; --edits)
      text.replace(random.below(text.size() + 1), random.below(3), pieces[random.below(pieces.size())]);
    taken += compare_readers(text) ? 1 : 0;
  }
  EXPECT_GT(taken, 400);
}

}  // namespace
}  // namespace weft

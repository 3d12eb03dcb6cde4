#include "control/lab/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "control/topology/names.hpp"
#include "dataplane/core/error.hpp"

namespace weft {
namespace {

using Kind = Expression::Kind;

/// This also bounds how deep the parser and the evaluator recurse.
constexpr std::size_t max_length = 2000;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class Parser {
 public:
  explicit Parser(const std::string& source) : source_(source) {}

  Expectation expectation() {
    Expectation result{.source = source_, .left = sum()};
    for (const char* comparison : {"==", "!=", "<=", ">=", "<", ">", "contains"}) {
      if (result.comparison.empty() && take(comparison)) result.comparison = comparison;
    }
    if (result.comparison.empty()) fail("a comparison (==, !=, <, <=, >, >= or contains)");
    result.right = sum();
    if (peek() != '\0') fail("the end");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    throw InputError(fmt::format("in '{}', {} is expected at column {}", source_, wanted, next_ + 1));
  }

  char peek() {
    while (std::isspace(static_cast<unsigned char>(source_[next_])) != 0) ++next_;
    return source_[next_];
  }

  bool take(std::string_view token) {
    peek();
    if (source_.compare(next_, token.size(), token) != 0) return false;
    next_ += token.size();
    return true;
  }

  Expression chain(std::string_view operators, Expression (Parser::*operand)()) {
    Expression result = (this->*operand)();
    while (peek() != '\0' && operators.find(peek()) != std::string_view::npos) {
      const std::string symbol(1, source_[next_++]);
      result = {
          .kind = Kind::arithmetic, .text = symbol, .operands = {std::move(result), (this->*operand)()}};
    }
    return result;
  }
  Expression sum() { return chain("+-", &Parser::product); }
  Expression product() { return chain("*/", &Parser::term); }

  Expression term() {
    if (take("-")) return {.kind = Kind::arithmetic, .text = "-", .operands = {Expression{}, term()}};
    if (take("(")) return rest_of_brackets();
    if (peek() == '"' || peek() == '\'') return {.kind = Kind::text, .text = quoted()};
    if (std::isdigit(static_cast<unsigned char>(peek())) != 0 || peek() == '.') return number();
    if (!is_word_character(peek())) fail("a number or a path into the results");
    const std::string name = word(false);
    if (name == "true" || name == "false")
      return {.kind = Kind::boolean, .number = name == "true" ? 1.0 : 0.0};
    return take("(") ? function(name) : path(name);
  }

  Expression rest_of_brackets() {
    Expression inner = sum();
    if (!take(")")) fail("')'");
    return inner;
  }

  Expression number() {
    Expression result;
    const auto [end, error] =
        std::from_chars(source_.data() + next_, source_.data() + source_.size(), result.number);
    next_ = end - source_.data();
    if (error != std::errc{} || is_word_character(*end))
      fail("a number without a unit (a result's name gives its unit)");
    return result;
  }

  Expression function(const std::string& name) {
    static const std::vector<std::string> functions{"sum", "min", "max", "mean", "count", "abs"};
    if (std::find(functions.begin(), functions.end(), name) == functions.end()) {
      throw InputError(fmt::format("there is no function '{}'; there are {}", name, listing(functions)));
    }
    return {.kind = Kind::function, .text = name, .operands = {rest_of_brackets()}};
  }

  Expression path(const std::string& first) {
    Expression result{.kind = Kind::path, .steps = {first}};
    while (source_[next_] == '.' || source_[next_] == '[') {
      const bool bracket = source_[next_++] == '[';
      if (bracket && (peek() == '"' || peek() == '\'')) {
        result.steps.push_back(quoted());
      } else {
        result.steps.push_back(take("*") ? "*" : word(true));
      }
      if (bracket && !take("]")) fail("']'");
    }
    return result;
  }

  /// A name in a path may hold hyphens, though the last step, which is a field, never does.
  std::string word(bool in_path) {
    const std::size_t start = next_;
    std::size_t end = next_;
    while (is_word_character(source_[end]) || source_[end] == '-') ++end;
    const bool is_name = in_path && (source_[end] == '.' || source_[end] == ']' || source_[end] == '[');
    next_ = is_name ? end : std::min(end, source_.find('-', start));
    if (next_ == start) fail("a name");
    return source_.substr(start, next_ - start);
  }

  std::string quoted() {
    const std::size_t end = source_.find(source_[next_], next_ + 1);
    if (end == std::string::npos) fail("text with a closing quote");
    std::string text = source_.substr(next_ + 1, end - next_ - 1);
    next_ = end + 1;
    return text;
  }

  const std::string& source_;
  std::size_t next_ = 0;
};

}  // namespace

Expectation parse_expectation(const std::string& source) {
  if (source.size() > max_length)
    throw InputError(fmt::format("an expectation can be at most {} characters long", max_length));
  return Parser(source).expectation();
}

}  // namespace weft

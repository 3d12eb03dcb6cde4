#include "control/lab/yaml_reader.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "control/lab/simple_yaml.hpp"

namespace weft {
namespace {

constexpr std::size_t max_values = 5'000'000;

/// Builds the tree from the parser's events, so that the limits hold while it reads. YAML::LoadAll() has no
/// limits, and never returns from a stray comma.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, bool with_lines, std::size_t text_bytes)
      : source_(std::move(source)),
        with_lines_(with_lines),
        values_left_(std::min(max_values, 100'000 + 10 * text_bytes)),
        bytes_left_(max_file_bytes + text_bytes) {}

  std::string place(const YAML::Mark& mark) const {
    return with_lines_ ? fmt::format("{}:{}", source_, std::max(mark.line, 0) + 1) : source_;
  }
  Value take() { return root_ ? std::move(*root_) : Value{.place = place({})}; }

 private:
  /// A list or a map that has begun.
  struct Open {
    Value value;
    YAML::anchor_t anchor;
    std::optional<Value> key;
  };

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::Exception(mark, "something is out of place here");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Value::Kind::nothing, mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    finish(start(Value::Kind::scalar, mark, text), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Value here = start(Value::Kind::nothing, mark);
    if (!anchored_.contains(anchor)) here.fail("an alias cannot stand inside what it names");
    finish(copy_of(anchored_.at(anchor), here.key, open_.size()), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Value::Kind::list, mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Value::Kind::map, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    settle_keys(open_.back().value);
    close();
  }

  void charge(const Value& value, std::size_t depth) {
    const std::size_t bytes = value.key.size() + value.text.size();
    if (values_left_-- == 0) value.fail("the file holds too many values once its aliases are expanded");
    if (bytes > bytes_left_) value.fail("the file holds too much text once its aliases are expanded");
    if (depth > max_nesting) value.fail(nests_too_deeply());
    bytes_left_ -= bytes;
  }

  /// A list's items go by the list's key.
  Value start(Value::Kind kind, const YAML::Mark& mark, const std::string& text = {}) {
    if (root_ && kind != Value::Kind::nothing)
      throw YAML::Exception(mark, "a second document starts here, and a lab is one");
    Value value{.kind = kind, .place = place(mark), .text = text};
    if (!open_.empty() && open_.back().value.kind == Value::Kind::list) value.key = open_.back().value.key;
    if (!open_.empty() && open_.back().key) value.key = open_.back().key->text;
    charge(value, open_.size());
    return value;
  }

  Value copy_of(const Value& original, const std::string& key, std::size_t depth) {
    Value copy{.kind = original.kind, .place = original.place, .key = key, .text = original.text};
    charge(copy, depth);
    for (const Value& item : original.items)
      copy.items.push_back(copy_of(item, copy.kind == Value::Kind::list ? key : item.key, depth + 1));
    return copy;
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    finish(std::move(closed.value), closed.anchor);
  }

  void finish(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = copy_of(value, {}, 0);
    if (open_.empty()) {
      if (!root_) root_ = std::move(value);
      return;
    }
    Open& parent = open_.back();
    if (parent.value.kind == Value::Kind::map && !parent.key) {
      value.as_text();
      parent.key = std::move(value);
      return;
    }
    if (parent.key) value.place = std::exchange(parent.key, std::nullopt)->place;
    parent.value.items.push_back(std::move(value));
  }

  /// A map's own keys win over those that `<<` merges in.
  static void settle_keys(Value& map) {
    std::set<std::string> keys;
    std::vector<Value> merged;
    for (const Value& item : map.items) {
      if (item.key == "<<") {
        for (const Value& base : item.kind == Value::Kind::list ? item.items : std::vector{item})
          merged.insert(merged.end(), base.as_map().begin(), base.items.end());
      } else if (!keys.insert(item.key).second) {
        item.fail("this key is given twice");
      }
    }
    std::erase_if(map.items, [](const Value& item) { return item.key == "<<"; });
    for (Value& item : merged) {
      if (keys.insert(item.key).second) map.items.push_back(std::move(item));
    }
  }

  std::string source_;
  bool with_lines_;
  std::size_t values_left_;
  std::size_t bytes_left_;
  int document_start_ = -1;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchored_;
  std::optional<Value> root_;
};

}  // namespace

std::string nests_too_deeply() { return fmt::format("it nests more than {} levels deep", max_nesting); }

std::optional<Value> read_simple_yaml(const std::string& text, const std::string& source, bool with_lines) {
  TreeBuilder builder(source, with_lines, text.size());
  try {
    return parse_simple_yaml(text, builder) ? std::optional(builder.take()) : std::nullopt;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Value read_yaml(const std::string& text, const std::string& source, bool with_lines) {
  // The scanner may hold a whole line's tokens before the first event.
  const auto separates = [](char letter) {
    return letter == ',' || letter == '\n' || letter == '[' || letter == '{';
  };
  if (std::ranges::count_if(text, separates) > std::int64_t{max_values})
    throw PlacedError(fmt::format("{}: it has more than {} values or lines", source, max_values));
  std::optional<Value> simple = read_simple_yaml(text, source, with_lines);
  return simple ? std::move(*simple) : read_any_yaml(text, source, with_lines);
}

Value read_any_yaml(const std::string& text, const std::string& source, bool with_lines) {
  TreeBuilder builder(source, with_lines, text.size());
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.take();
  } catch (const YAML::Exception& error) {
    throw PlacedError(fmt::format("{}: not valid YAML: {}", builder.place(error.mark), error.msg));
  }
}

}  // namespace weft

#include "control/lab/document.hpp"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "control/lab/text.hpp"

namespace weft {
namespace {

constexpr std::size_t max_file_bytes = 64 << 20;
constexpr std::size_t max_values = 5'000'000;
constexpr int max_depth = 32;

std::string too_deep() { return fmt::format("it nests more than {} levels deep", max_depth); }

/// Copies yaml-cpp's graph into a tree, expanding aliases within limits.
class Converter {
 public:
  Converter(std::string source, bool with_lines, std::size_t text_bytes)
      : source_(std::move(source)),
        with_lines_(with_lines),
        values_left_(std::min(max_values, 100'000 + 10 * text_bytes)),
        bytes_left_(max_file_bytes + text_bytes) {}

  std::string place(const YAML::Mark& mark) const {
    return with_lines_ ? fmt::format("{}:{}", source_, std::max(mark.line, 0) + 1) : source_;
  }

  Value convert(const YAML::Node& node, const std::string& key, int depth) {
    Value value{.place = place(node.Mark()), .key = key};
    if (values_left_-- == 0) value.fail("the file holds too many values once its aliases are expanded");
    if (depth > max_depth) value.fail(too_deep());
    const std::size_t bytes = key.size() + (node.IsScalar() ? node.Scalar().size() : 0);
    if (bytes > bytes_left_) value.fail("the file holds too much text once its aliases are expanded");
    bytes_left_ -= bytes;
    if (node.IsScalar()) {
      value.kind = Value::Kind::scalar;
      value.text = node.Scalar();
    } else if (node.IsSequence()) {
      value.kind = Value::Kind::list;
      for (const YAML::Node& item : node) value.items.push_back(convert(item, key, depth + 1));
    } else if (node.IsMap()) {
      value.kind = Value::Kind::map;
      convert_members(node, value, depth + 1);
    }
    return value;
  }

 private:
  void convert_members(const YAML::Node& node, Value& map, int depth) {
    std::set<std::string> keys;
    std::vector<Value> merged;
    for (const auto& member : node) {
      Value item = convert(member.second, convert(member.first, {}, depth).as_text(), depth);
      item.place = place(member.first.Mark());
      if (item.key == "<<") {
        for (const Value& base : item.kind == Value::Kind::list ? item.items : std::vector{item}) {
          merged.insert(merged.end(), base.as_map().begin(), base.items.end());
        }
      } else if (keys.insert(item.key).second) {
        map.items.push_back(std::move(item));
      } else {
        item.fail("this key is given twice");
      }
    }
    for (Value& item : merged) {
      if (keys.insert(item.key).second) map.items.push_back(std::move(item));
    }
  }

  std::string source_;
  bool with_lines_;
  std::size_t values_left_;
  std::size_t bytes_left_;
};

Value parse(const std::string& text, const std::string& source, bool with_lines) {
  Converter converter(source, with_lines, text.size());
  // Before the parser, which takes hundreds of bytes for each.
  if (std::ranges::count_if(text, [](char letter) { return letter == ',' || letter == '\n'; }) >
      std::int64_t{max_values})
    throw PlacedError(fmt::format("{}: it has more than {} values or lines", source, max_values));
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
    if (documents.size() > 1)
      throw YAML::Exception(documents[1].Mark(), "a second document starts here, and a lab is one");
    return converter.convert(documents.empty() ? YAML::Node() : documents[0], {}, 0);
  } catch (const YAML::DeepRecursion& error) {
    throw PlacedError(fmt::format("{}: {}", converter.place(error.mark), too_deep()));
  } catch (const YAML::Exception& error) {
    throw PlacedError(fmt::format("{}: not valid YAML: {}", converter.place(error.mark), error.msg));
  }
}

Value& list_item(Value& list, const std::string& step, const Value& setter) {
  for (std::size_t i = 0; i < list.items.size(); ++i) {
    const Value* name = list.items[i].find("name");
    if (std::to_string(i) == step || (name != nullptr && name->text == step)) return list.items[i];
  }
  setter.fail(fmt::format("'{}' has no item '{}'; give an item's name, or its index from 0", list.key, step));
}

void emit(YAML::Emitter& out, const Value& value) {
  const auto is_leaf = [](const Value& item) { return item.items.empty(); };
  if (value.kind == Value::Kind::nothing) {
    out << YAML::Null;
  } else if (value.kind == Value::Kind::scalar) {
    if (value.text.ends_with('\n')) out << YAML::DoubleQuoted;
    out << value.text;
  } else {
    const bool map = value.kind == Value::Kind::map;
    if (value.items.size() <= 8 && std::all_of(value.items.begin(), value.items.end(), is_leaf))
      out << YAML::Flow;
    out << (map ? YAML::BeginMap : YAML::BeginSeq);
    for (const Value& item : value.items) {
      if (map) out << item.key;
      emit(out, item);
    }
    out << (map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

std::string read_text_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 65536> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
    if (text.size() > max_file_bytes)
      throw InputError(fmt::format("{} is larger than {} MiB", path, max_file_bytes >> 20));
  }
  if (!file.eof()) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  return Value::scalar({}, path).here([&text] { return plain_text(text); });
}

Value parse_document(const std::string& text, const std::string& source) {
  return parse(plain_text(text), source, true);
}

void set_at_path(Value& root, std::string_view path, Value value) {
  if (std::ranges::count(path, '.') > max_depth) value.fail(too_deep());
  Value* target = &root;
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    const std::string step(path.substr(start, end - start));
    start = end + 1;
    if (target->kind == Value::Kind::list) {
      target = &list_item(*target, step, value);
      continue;
    }
    target->kind = Value::Kind::map;
    Value* member = target->find(step);
    target =
        member != nullptr ? member : &target->items.emplace_back(Value{.place = value.place, .key = step});
  }
  value.key = target->key;
  *target = std::move(value);
}

Value parse_assignment(const std::string& assignment, const std::string& place) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError(place + ": write it as KEY=VALUE, like link.rate=400Gbps");
  Value value = parse(assignment.substr(equals + 1), place, false);
  value.key = assignment.substr(0, equals);
  return value;
}

void apply_override(Value& root, const std::string& assignment) {
  const Value value = parse_assignment(assignment, "--set " + assignment);
  set_at_path(root, value.key, value);
}

std::string to_yaml(const Value& root) {
  YAML::Emitter out;
  emit(out, root);
  return std::string(out.c_str()) + "\n";
}

}  // namespace weft

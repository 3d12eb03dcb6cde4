#include "control/lab/schema.hpp"

#include <algorithm>

#include "control/lab/document.hpp"

namespace weft {
namespace {

/// Whether the section gives the setting, or switches a group around it as a whole.
bool settles(const Value& section, std::string_view key) {
  if (section.kind == Value::Kind::scalar) return true;
  const std::size_t dot = key.find('.');
  const Value* member = section.find(key.substr(0, dot));
  return member != nullptr && (dot == std::string_view::npos || settles(*member, key.substr(dot + 1)));
}

}  // namespace

void set_if_missing(Value& section, const std::string& key, const Value& value) {
  if (!settles(section, key)) set_at_path(section, key, value);
}

std::vector<std::string> SchemaBase::keys_under(const std::string& prefix) const {
  std::vector<std::string> keys;
  for (const SettingInfo& setting : settings_) {
    if (!setting.key.starts_with(prefix)) continue;
    keys.push_back(setting.key.substr(prefix.size(), setting.key.find('.', prefix.size()) - prefix.size()));
  }
  return keys;
}

void SchemaBase::collect(const Value& map, const std::string& prefix, std::vector<Assignment>& found) const {
  map.allow_keys(keys_under(prefix));
  for (const Value& member : map.items) {
    const std::string key = prefix + member.key;
    const auto own = std::find_if(settings_.begin(), settings_.end(),
                                  [&key](const SettingInfo& s) { return s.key == key; });
    const bool is_group =
        own == settings_.end() || (member.kind == Value::Kind::map && !keys_under(key + ".").empty());
    if (own != settings_.end())
      found.emplace_back(own - settings_.begin(), is_group ? Value::scalar("on", member.place) : member);
    if (is_group) collect(member, key + ".", found);
  }
}

std::vector<SchemaBase::Assignment> SchemaBase::assignments(const Value& section) const {
  std::vector<Assignment> found;
  collect(section, "", found);
  std::sort(found.begin(), found.end(),
            [](const Assignment& a, const Assignment& b) { return a.first < b.first; });
  return found;
}

std::vector<SchemaBase::Assignment> SchemaBase::default_assignments() const {
  std::vector<Assignment> found;
  for (std::size_t i = 0; i < settings_.size(); ++i) {
    if (!settings_[i].fallback.empty())
      found.emplace_back(i, parse_document(settings_[i].fallback, "default"));
  }
  return found;
}

void SchemaBase::fill_defaults(Value& section) const {
  for (const auto& [index, value] : default_assignments()) {
    const std::string& key = settings_[index].key;
    const bool open_group = value.is("on") && !keys_under(key + ".").empty();
    if (!open_group) set_if_missing(section, key, value);
  }
}

}  // namespace weft

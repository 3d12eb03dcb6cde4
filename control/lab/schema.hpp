#pragma once

#include <functional>

#include "control/lab/value.hpp"

namespace weft {

/// The one declaration of a setting. Parsing, errors, the resolved lab and the reference page all
/// come from it.
///
/// A dotted key lies in a group. Where the group has a setting of its own, that is its on/off
/// switch, and giving any key of the group turns it on.
struct SettingInfo {
  std::string key;
  std::string fallback;  // YAML; empty if there is no default, or a preset gives it
  std::string help;
};

/// Gives a dotted key a value, unless the section has one for it or switches a group around it.
void set_if_missing(Value& section, const std::string& key, const Value& value);

/// A table of settings, without what they do.
class SchemaBase {
 public:
  const std::vector<SettingInfo>& settings() const { return settings_; }
  /// Writes into `section` the defaults that it leaves out.
  void fill_defaults(Value& section) const;

 protected:
  using Assignment = std::pair<std::size_t, Value>;

  /// The settings that a section gives, in the order of the table.
  std::vector<Assignment> assignments(const Value& section) const;
  std::vector<Assignment> default_assignments() const;

  std::vector<SettingInfo> settings_;

 private:
  std::vector<std::string> keys_under(const std::string& prefix) const;
  void collect(const Value& map, const std::string& prefix, std::vector<Assignment>& found) const;
};

template <typename Config>
class Schema : public SchemaBase {
 public:
  struct Row {
    const char* key;
    const char* fallback;
    const char* help;
    void (*apply)(Config&, const Value&);
  };
  /// Checks what one setting cannot, once a section has been read.
  using Check = void (*)(const Config&, const Value& section);

  Schema(std::initializer_list<Row> rows) : Schema(std::vector(rows)) {}
  explicit Schema(std::vector<Row> rows, Check check = nullptr) : rows_(std::move(rows)), check_(check) {
    for (const Row& row : rows_) settings_.push_back({row.key, row.fallback, row.help});
    for (const auto& [index, value] : default_assignments()) rows_[index].apply(defaults_, value);
  }

  const Config& defaults() const { return defaults_; }

  /// `config` with the changes that `section` makes, if there is one.
  Config read(const Value* section, Config config) const {
    if (section == nullptr) return config;
    for (const auto& [index, value] : assignments(*section)) rows_[index].apply(config, value);
    if (check_ != nullptr) check_(config, *section);
    return config;
  }
  Config read(const Value* section) const { return read(section, defaults_); }

 private:
  std::vector<Row> rows_;
  Check check_;
  Config defaults_{};
};

}  // namespace weft

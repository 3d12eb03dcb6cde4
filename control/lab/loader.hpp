#pragma once

#include <functional>

#include "control/lab/lab.hpp"

namespace weft {

/// Reads a lab file, with "dotted.path=value" changes. Throws InputError with file and line.
Lab load_lab(const std::string& path, const std::vector<std::string>& overrides = {});

using Edit = std::function<void(Value& document)>;
/// A running lab's settings after an edit. Only what events may change is accepted.
Lab change_settings(const Lab& settings, const Edit& edit);
/// Edits that make such changes, and that give a switch its commands.
Edit settings_edit(const std::vector<std::string>& overrides);
Edit commands_edit(const std::string& node, const std::string& commands);

/// Reads a lab from text, which errors call `source`.
Lab parse_lab(const std::string& text, const std::string& source,
              const std::vector<std::string>& overrides = {});

}  // namespace weft

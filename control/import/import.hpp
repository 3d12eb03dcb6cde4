#pragma once

#include <string>
#include <vector>

#include "control/lab/value.hpp"

namespace weft {

struct ImportedFile {
  std::string name;
  std::string text;
};

struct Imported {
  Value lab;
  /// What the files say and the lab does not.
  std::vector<std::string> notes;
};

/// Makes one lab of other tools' files, recognising each by its content. Throws InputError.
Imported import_files(const std::vector<ImportedFile>& files);

// The formats.

/// The output of ibnetdiscover, or a net file of ibsim. They share a grammar.
bool is_infiniband_net(const std::string& text);
void import_infiniband_net(const ImportedFile& file, Imported& into);

}  // namespace weft

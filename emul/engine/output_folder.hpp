#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

/// The folder that a run's files go into. It never overwrites: an earlier run's files move into
/// earlier/N, and a file of the user's that is in the way is an error.
class OutputFolder {
 public:
  /// `names` are the files that will be written, so that a clash shows before the run.
  OutputFolder(const std::string& path, const std::vector<std::string>& names);

  std::string path_of(const std::string& name) const { return folder_ / name; }
  /// The file appears whole or not at all.
  void write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace weft

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

/// The file appears whole or not at all.
void write_whole_file(const std::string& path, const std::string& text);
void make_folder(const std::string& path);
/// Refuses a path for --junit that cannot be written, or holds something else. It may be empty.
void check_junit_file(const std::string& path);

/// The folder that a run's files go into. It never overwrites: an earlier run's files move into
/// earlier/N, and a file of the user's that is in the way is an error.
class OutputFolder {
 public:
  /// `names` are the files that will be written, so that a clash shows before the run.
  OutputFolder(const std::string& path, const std::vector<std::string>& names);

  std::string path_of(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, const std::string& text) const {
    write_whole_file(path_of(name), text);
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace weft

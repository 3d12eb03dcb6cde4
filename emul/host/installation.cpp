#include "emul/host/installation.hpp"

#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "dataplane/core/error.hpp"

namespace weft {

std::string library_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / WEFT_LIBRARY_FOLDER;
}

std::string installed_file(const std::string& name) {
  std::string path = library_folder() + "/" + name;
  if (access(path.c_str(), R_OK) != 0) throw MachineError(path + " is missing; build or install Weft again");
  return path;
}

std::string find_on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (std::string candidate = std::filesystem::path(folder) / name; access(candidate.c_str(), X_OK) == 0)
      return candidate;
  }
  return {};
}

}  // namespace weft

#include "emul/engine/output_folder.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <cstring>
#include <fstream>
#include <set>

#include "dataplane/core/error.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// Lists the files that a run wrote, one on a line.
constexpr const char* manifest = ".weft-files";

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

std::set<std::string> earlier_files(const fs::path& folder) {
  std::set<std::string> names;
  std::ifstream list(folder / manifest);
  for (std::string name; std::getline(list, name);) {
    if (fs::path(name).filename() == name && fs::is_regular_file(folder / name)) names.insert(name);
  }
  return names;
}

void set_aside(const fs::path& folder, const std::set<std::string>& names) {
  if (names.empty()) return;
  int number = 1;
  while (is_there(folder / "earlier" / std::to_string(number))) ++number;
  const fs::path target = folder / "earlier" / std::to_string(number);
  fs::create_directories(target);
  for (const std::string& name : names) fs::rename(folder / name, target / name);
  spdlog::warn("the earlier run's files are now in {}", target.string());
}

}  // namespace

OutputFolder::OutputFolder(const std::string& path, const std::vector<std::string>& names)
    : folder_(fs::absolute(path)) {
  try {
    fs::create_directories(folder_);
    const std::set<std::string> earlier = earlier_files(folder_);
    std::string list;
    for (const std::string& name : names) {
      if (is_there(folder_ / name) && !earlier.contains(name)) {
        throw InputError(fmt::format(
            "{} is not from an earlier run, and would be overwritten; choose another folder", path_of(name)));
      }
      list += name + "\n";
    }
    set_aside(folder_, earlier);
    write(manifest, list);
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot use {} for the results: {}", path, error.code().message()));
  } catch (const MachineError& error) {
    throw InputError(error.what());
  }
}

void OutputFolder::write(const std::string& name, const std::string& text) const {
  const std::string draft = path_of(".weft-draft");
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  if (file && std::rename(draft.c_str(), path_of(name).c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::remove(draft.c_str());
  throw MachineError(fmt::format("cannot write {}: {}", path_of(name), cause));
}

}  // namespace weft

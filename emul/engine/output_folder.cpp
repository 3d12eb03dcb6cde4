#include "emul/engine/output_folder.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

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

void write_whole_file(const std::string& path, const std::string& text) {
  const std::string draft = fs::path(path).replace_filename(fmt::format(".weft-draft-{}", getpid()));
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::remove(draft.c_str());
  throw MachineError(fmt::format("cannot write {}: {}", path, cause));
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(fmt::format("cannot use {} for the results: {}", path, error.message()));
}

void check_junit_file(const std::string& path) {
  if (path.empty()) return;
  const std::string folder = fs::absolute(path).parent_path();
  make_folder(folder);
  if (access(folder.c_str(), W_OK) != 0)
    throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  if (!is_there(path)) return;
  std::string start(200, '\0');
  if (fs::is_regular_file(path)) std::ifstream(path).read(start.data(), std::ssize(start));
  if (start.find("<testsuite") == std::string::npos && !(fs::is_regular_file(path) && fs::is_empty(path)))
    throw InputError(path + " is no JUnit file, and would be overwritten; choose another name");
}

}  // namespace weft

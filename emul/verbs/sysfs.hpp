#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "emul/verbs/tunables.hpp"

namespace weft {

class Device;

/// The files of /sys and /dev that describe a host's devices, under the host's folder.
///
/// Those that change have the sticky bit. When a program opens one, the preload library has the
/// engine bring them up to date. Those that hold a setting have channel::tunable_mode, and what is written to
/// them goes to the engine.
class Sysfs {
 public:
  explicit Sysfs(std::string root);

  void add(const Device& device, std::size_t index);
  /// Makes the files of settings, or brings them up to date. Hosts that never look at those are spared them.
  void refresh_tunables(const Device& device);
  void refresh(const Device& device);
  void refresh_gids(const Device& device);
  /// Throws a Refusal if the file is none.
  std::pair<const Device*, const Tunable*> tunable_at(int file) const;

 private:
  std::string root_;
  std::map<std::uint64_t, std::pair<const Device*, const Tunable*>> tunables_;  // by inode
  std::map<std::string, std::string> written_;                                  // of those that change
};

/// Any user may read what these two make. The first returns its path.
std::string make_open_folder(const std::string& path);
/// Makes the file's folders too.
void write_small_file(const std::string& path, const std::string& text);

}  // namespace weft

#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weft {

class Device;

/// The files of /sys and /dev that describe a host's devices, under the host's folder.
///
/// Those that change have the sticky bit. When a program opens one, the preload library has the
/// engine bring them up to date.
class Sysfs {
 public:
  explicit Sysfs(std::string root);

  void add(const Device& device, std::size_t index);
  void refresh(const Device& device);

 private:
  std::string root_;
  std::map<std::string, std::string> written_;  // of those that change
};

/// Makes the file's folders too.
void write_small_file(const std::string& path, const std::string& text);

}  // namespace weft

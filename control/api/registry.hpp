#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/core/pinned.hpp"

// Where a user's running labs are found. Each has a folder, which its engine keeps locked, in a
// folder that only that user can enter: $WEFT_RUNTIME_DIR, or /tmp/weft-UID.

namespace weft {

/// A running lab's claim on its name. The kernel releases it however the engine ends.
class Registration : Pinned {
 public:
  enum class IfTaken : std::uint8_t { fail, add_number };

  Registration(const std::string& name, IfTaken if_taken);
  ~Registration();

  const std::string& name() const { return name_; }
  /// For the lab's sockets and its hosts' files. It starts empty, and is removed at the end.
  const std::string& folder() const { return folder_; }

 private:
  std::string name_;
  std::string folder_;
  int lock_ = -1;
};

struct RunningLab {
  std::string name;
  std::string folder;

  std::string control_socket() const { return folder + "/control"; }
  /// Returns once its engine has ended.
  void await_end() const;
};

std::vector<RunningLab> running_labs();

/// The lab of that name. Without one: that of $WEFT_LAB, which is set on hosts, or the only one.
RunningLab find_running_lab(const std::string& name);

}  // namespace weft

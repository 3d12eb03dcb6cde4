#pragma once

#include <string_view>

// Where the lab keeps the library, its socket and the hosts' files. The way there is closed to other users,
// so a process that becomes one keeps a descriptor of the folder, and goes by that.

namespace weft::preload {

/// As LD_PRELOAD had it when the program started.
void set_given_folder(std::string_view name);
std::string_view given_folder();
/// A path that leads there now.
std::string_view lab_folder();

/// The process is about to become another user.
void keep_lab_folder();
/// That descriptor, or -1. The program does not know of it, and must not close it.
int kept_folder();
void move_kept_folder();

}  // namespace weft::preload

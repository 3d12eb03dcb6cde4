#pragma once

#include <stdexcept>
#include <string>

namespace weft {

/// The user's input or command line is wrong. The message says where, and what to do.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine lacks or refuses something.
class MachineError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a MachineError that reads "cannot <action>: <text of errno>".
[[noreturn]] void throw_errno(const std::string& action);

/// Passes on a system call's result, or throws if it is negative.
template <typename Result>
Result checked(Result result, const std::string& action) {
  if (result < 0) throw_errno(action);
  return result;
}

}  // namespace weft

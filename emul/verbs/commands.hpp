#pragma once

#include "emul/verbs/objects.hpp"

namespace weft {

class Process;

struct Outcome {
  std::vector<std::uint8_t> response;
  std::shared_ptr<EventFile> new_file;
};

/// Carries out what a program wrote to the device, as the kernel's write() interface would.
/// Throws a Refusal.
Outcome run_command(Process& process, const std::shared_ptr<Context>& context, ByteView written);

/// A memory key is its region's handle, plus one, above eight bits that change with each use.
constexpr std::uint32_t handle_of_key(std::uint32_t key) { return (key >> 8) - 1; }

}  // namespace weft

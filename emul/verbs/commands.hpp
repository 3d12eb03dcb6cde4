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

}  // namespace weft

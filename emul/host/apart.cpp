#include "emul/host/apart.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>

#include "dataplane/core/error.hpp"
#include "dataplane/port/descriptor.hpp"

namespace weft {

std::pair<bool, std::string> run_apart(Probe probe) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Descriptor answer(ends[0]);
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) {
    try {
      dprintf(ends[1], "%s", probe().c_str());
      _exit(0);
    } catch (const std::exception& error) {
      dprintf(ends[1], "%s", error.what());
      _exit(1);
    }
  }
  close(ends[1]);
  int status = 0;
  waitpid(child, &status, 0);
  std::array<char, 1024> text{};
  return {status == 0,
          read(answer.get(), text.data(), text.size() - 1) > 0 ? text.data() : "the probe crashed"};
}

}  // namespace weft

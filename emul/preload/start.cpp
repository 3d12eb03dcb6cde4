// The library that stands between a program and the kernel. It is loaded into every process on a host, starts
// before any other, and needs no libc. docs/architecture.md describes it.

#include <cstring>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/lab_folder.hpp"
#include "emul/preload/signals.hpp"
#include "emul/preload/text.hpp"

/// AddressSanitizer would refuse to start behind a preloaded library, lest that hide its functions. This one
/// has none.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

/// musl has set this when constructors run. glibc has not, and gives it to them.
extern "C" __attribute__((weak, visibility("default"))) char** environ;

namespace weft::preload {
namespace {

/// The value of the last variable with this name, or null.
char* variable(char** environment, std::string_view name) {
  char* found = nullptr;
  for (; *environment != nullptr; ++environment) {
    if (std::string_view entry = *environment; take_prefix(entry, name) && entry.starts_with('='))
      found = *environment + name.size() + 1;
  }
  return found;
}

/// The library's path in LD_PRELOAD leads through the lab's folder.
std::string_view folder_in(std::string_view preloaded) {
  const std::size_t end = preloaded.rfind(channel::library_name);
  if (end == std::string_view::npos) return {};
  const std::size_t start = preloaded.find_last_of(": ", end) + 1;
  return {&preloaded[start], end - start};
}

__attribute__((constructor)) void start(int /*count*/, char** /*words*/, char** given) {
  const std::uint32_t used_us = processor_time_us();
  char** environment = &environ != nullptr && environ != nullptr ? environ : given;
  const char* preloaded = variable(environment, "LD_PRELOAD");
  set_given_folder(folder_in(preloaded != nullptr ? preloaded : ""));

  // Without a host, the engine knows the process from before it ran this program.
  channel::Hello identity{};
  if (char* entry = variable(environment, channel::entry_variable)) {
    std::string_view numbers = entry;
    identity.host = static_cast<std::uint32_t>(take_number(numbers));
    identity.slot = static_cast<std::uint32_t>(take_number(numbers));
    *entry = '\0';
  }
  if (char* program = variable(environment, channel::static_variable)) {
    std::memcpy(static_program.data(), program, std::min(std::strlen(program), static_program.size() - 1));
    *program = '\0';
  }
  if (!attach(identity)) return;
  Thread::outsider().adopt();
  if (facts().built_in) catch_pokes();
  rewrite_mapped_code();
  const bool blocks_poke_signal = facts().built_in && unblock_pokes();
  // The kernel and the loader have worked since the call that ran this program.
  const std::uint32_t loading_us = used_us - facts().used_before_exec.value_or(used_us);
  Thread::begin_process(loading_us * one_us);
  Thread::own().blocks_poke_signal = blocks_poke_signal;
}

}  // namespace
}  // namespace weft::preload

// A new program inherits the trap on the cycle counter but not its handler, and would die in the
// dynamic loader. So the trap is lifted around everything that starts one.

#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

template <typename Function, typename... Arguments>
auto untrapped(Function function, Arguments... arguments) {
  const bool was_trapped = free_counter();
  const auto result = function(arguments...);
  const int saved_errno = errno;
  if (was_trapped) trap_counter();
  errno = saved_errno;
  return result;
}

/// Collects the arguments of the execl() family, and runs `start` with them and what follows.
template <typename Start>
int with_list(const char* first, std::va_list rest, Start start) {
  std::va_list ahead;
  va_copy(ahead, rest);
  std::size_t count = 1;
  while (va_arg(ahead, char*) != nullptr) ++count;
  va_end(ahead);
  auto** words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i <= count; ++i) words[i] = va_arg(rest, char*);
  return start(words);
}

}  // namespace

WEFT_EXPORT int execve(const char* path, char* const* words, char* const* environment) noexcept {
  return untrapped(NEXT(execve), path, words, environment);
}

WEFT_EXPORT int fexecve(int file, char* const* words, char* const* environment) noexcept {
  return untrapped(NEXT(fexecve), file, words, environment);
}

WEFT_EXPORT int execvpe(const char* name, char* const* words, char* const* environment) noexcept {
  return untrapped(NEXT(execvpe), name, words, environment);
}

WEFT_EXPORT int execv(const char* path, char* const* words) noexcept { return execve(path, words, environ); }

WEFT_EXPORT int execvp(const char* name, char* const* words) noexcept {
  return execvpe(name, words, environ);
}

WEFT_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_list(first, rest, [path](char** words) { return execv(path, words); });
  va_end(rest);
  return result;
}

WEFT_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_list(first, rest, [name](char** words) { return execvp(name, words); });
  va_end(rest);
  return result;
}

WEFT_EXPORT int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const* words,
                            char* const* environment) {
  return untrapped(NEXT(posix_spawn), child, path, actions, attributes, words, environment);
}

WEFT_EXPORT int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, char* const* words,
                             char* const* environment) {
  return untrapped(NEXT(posix_spawnp), child, name, actions, attributes, words, environment);
}

WEFT_EXPORT int system(const char* command) { return untrapped(NEXT(system), command); }

WEFT_EXPORT FILE* popen(const char* command, const char* mode) {
  return untrapped(NEXT(popen), command, mode);
}

}  // namespace weft::preload

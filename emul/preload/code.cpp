// Rewrites code as it is mapped, by the engine's plans, so that its system calls, its reads of the cycle
// counter and its pauses come to the library.

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/entries.hpp"
#include "emul/preload/text.hpp"
#include "emul/rewrite/plan.hpp"

namespace weft::preload {
namespace {

/// A jump reaches twice as far, and the code may take up the rest.
constexpr long nearby = 1L << 30;

struct Code {
  long start;
  channel::Mapping mapping;
  int protection;
};

/// Tries below the code, and then above, where the heap may want the room.
long map_near(int file, long size, long code) {
  const auto try_at = [&](long wish) {
    const long got = kernel(SYS_mmap, wish, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (failed(got) || (got > code - nearby && got < code + nearby)) return got;
    kernel(SYS_munmap, got, size);
    return long{-ENOMEM};
  };
  constexpr long step = 1 << 20;
  long got = try_at(0);
  for (long wish = code - step; failed(got) && wish > std::max(0L, code - nearby); wish -= step)
    got = try_at(wish);
  for (long wish = code + nearby - step; failed(got) && wish > code; wish -= step) got = try_at(wish);
  return got;
}

void apply(const plan::Patch& patch, long origin, long stubs) {
  auto* file = as_pointer<std::uint8_t>(origin);
  const auto distance =
      static_cast<std::int32_t>(stubs + patch.stub - (origin + patch.place + plan::jump_bytes));
  file[patch.place] = 0xE9;  // jmp
  std::memcpy(&file[patch.place + 1], &distance, sizeof distance);
  if (patch.short_jump == 0) return;
  file[patch.short_jump] = 0xEB;
  file[patch.short_jump + 1] =
      static_cast<std::uint8_t>(patch.place - (patch.short_jump + plan::short_jump_bytes));
}

bool follow_plan(int file, const Code& code) {
  const long size = kernel(SYS_lseek, file, 0, SEEK_END);
  const long stubs = map_near(file, size, code.start);
  if (failed(stubs)) return false;
  auto& header = *as_pointer<plan::Header>(stubs);
  header.system_call = as_word(header.small_stacks != 0 ? weft_switch_system_call : weft_enter_system_call);
  header.counter = as_word(header.small_stacks != 0 ? weft_switch_counter : weft_enter_counter);
  header.pause = as_word(header.small_stacks != 0 ? weft_switch_pause : weft_enter_pause);
  header.spin_lock = as_word(weft_near_spin_lock);
  header.after_clone = as_word(weft_enter_after_clone);

  const long origin = code.start - static_cast<long>(code.mapping.offset);
  for (std::uint32_t i = 0; i < header.link_count; ++i) {
    char* field = as_pointer<char>(stubs + as_pointer<plan::Link>(stubs + header.links)[i]);
    std::uint32_t distance = 0;
    std::memcpy(&distance, field, sizeof distance);
    distance += static_cast<std::uint32_t>(origin - stubs);
    std::memcpy(field, &distance, sizeof distance);
  }
  // The code cannot run meanwhile, which also makes valgrind translate it afresh.
  if (kernel(SYS_mprotect, stubs, size, PROT_READ | PROT_EXEC) != 0 ||
      kernel(SYS_mprotect, code.start, code.mapping.size, PROT_READ | PROT_WRITE) != 0)
    return false;
  for (std::uint32_t i = 0; i < header.patch_count; ++i)
    apply(as_pointer<plan::Patch>(stubs + header.patches)[i], origin, stubs);
  return kernel(SYS_mprotect, code.start, code.mapping.size, code.protection) == 0;
}

/// `file` is -1 for the vDSO.
void rewrite(int file, const Code& code) {
  Exchange exchange{.input = &code.mapping, .input_size = sizeof code.mapping, .lent = file};
  ask({channel::Request::Kind::rewrite, 0}, exchange);
  if (exchange.descriptor < 0) return;
  if (!follow_plan(exchange.descriptor, code)) give_notice(channel::Notice::code_not_rewritten);
  kernel(SYS_close, exchange.descriptor);
}

/// A line of /proc/self/maps, which ends in a zero byte.
void rewrite_listed(std::string_view line) {
  const auto start = static_cast<long>(take_number(line, 16));
  const auto end = static_cast<long>(take_number(line, 16));
  if (!take_prefix(line, "r-xp ") || (as_word(weft_call) >= start && as_word(weft_call) < end)) return;
  const Code code{
      start, {take_number(line, 16), static_cast<std::uint64_t>(end - start)}, PROT_READ | PROT_EXEC};
  if (line.ends_with("[vdso]")) return rewrite(-1, code);
  const std::size_t path = line.find('/');
  // valgrind's own code is not the program's.
  if (path == std::string_view::npos || line.find("/valgrind/") != std::string_view::npos) return;
  const long file = kernel(SYS_open, &line[path], O_RDONLY | O_CLOEXEC);
  file >= 0 ? rewrite(static_cast<int>(file), code) : give_notice(channel::Notice::code_not_rewritten);
  kernel(SYS_close, file);
}

}  // namespace

void rewrite_mapped_code() {
  // All of it is read first, since rewriting adds to it.
  constexpr long room = 16 << 20;
  const long memory =
      kernel(SYS_mmap, 0, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const long maps = kernel(SYS_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  long size = 0;
  for (long piece = 0; (piece = kernel(SYS_read, maps, memory + size, room - size)) > 0;) size += piece;
  kernel(SYS_close, maps);
  if (size == 0) give_notice(channel::Notice::code_not_rewritten);
  char* text = as_pointer<char>(memory);
  for (long start = 0, end = 0; end < size; ++end) {
    if (text[end] != '\n') continue;
    text[end] = '\0';
    rewrite_listed(text + start);
    start = end + 1;
  }
  kernel(SYS_munmap, memory, room);
}

long map_memory(Thread& thread, const Call& call) {
  const long start = thread.work_in_kernel(call);
  if (failed(start)) return start;
  const int protection = call.descriptor(2);
  if ((call.words[3] & MAP_TYPE) != MAP_PRIVATE && !note_ring(call, start) && (protection & PROT_WRITE) != 0)
    page->shares_memory = true;
  if ((protection & PROT_EXEC) != 0 && (call.words[3] & (MAP_TYPE | MAP_ANONYMOUS)) == MAP_PRIVATE) {
    rewrite(call.descriptor(4),
            {start,
             {static_cast<std::uint64_t>(call.words[5]), static_cast<std::uint64_t>(call.words[1])},
             protection});
  }
  return start;
}

}  // namespace weft::preload

// Looks keys up in a hash table that is larger than the caches, and prints the nanoseconds that this takes on
// the clock and on the thread's processor clock.

#include <cstdio>
#include <utility>
#include <vector>

#include "clocks.hpp"

namespace {

/// By its code alone, this could spin for ever on the first slot, by way of the branch that wraps round.
std::uint64_t slot_of(const std::vector<std::uint64_t>& table, std::uint64_t key) {
  std::uint64_t slot = key % table.size();
#ifdef __x86_64__
  asm(R"(
    1: cmpq $0, (%1, %0, 8)
       je 2f
       cmp %3, (%1, %0, 8)
       je 2f
       inc %0
       cmp %2, %0
       jne 1b
       xor %k0, %k0
       jmp 1b
    2:)"
      : "+r"(slot)
      : "r"(table.data()), "r"(table.size()), "r"(key)
      : "cc", "memory");
#endif
  return slot;
}

}  // namespace

int main() {
  std::vector<std::uint64_t> table(8 << 20);
  const std::int64_t start = now();
  const std::int64_t used = machine_processor_time();
  std::uint64_t key = 1;
  for (int count = 0; count < 2'000'000; ++count) {
    const std::uint64_t slot = slot_of(table, key);
    key = (key + std::exchange(table[slot], key)) * 6364136223846793005 + slot;
  }
  std::printf("{\"cpu\": %ld, \"taken\": %ld}\n", machine_processor_time() - used, now() - start);
}

#pragma once

#include <array>
#include <cstdint>

// This header is also compiled into programs.

namespace weft {

/// What a thread holds in its registers and its innermost frames.
struct StackView {
  static constexpr std::size_t register_count = 16;
  static constexpr std::size_t stack_words = 512;
  static constexpr std::size_t word_bytes = 8;

  using Registers = std::array<std::uint64_t, register_count>;

  void look_from(std::uintptr_t pointer, const Registers& held) {
    stack_pointer = pointer;
    registers = held;
  }

  Registers registers;
  std::uintptr_t stack_pointer;
  std::size_t stack_count;
  std::array<std::uint64_t, stack_words> stack;
};

}  // namespace weft

#pragma once

#include <cstdint>
#include <optional>

#include "dataplane/wire/bytes.hpp"

namespace weft {

/// What rewriting needs to know of one x86-64 instruction.
struct Instruction {
  enum class Kind : std::uint8_t {
    plain,
    system_call,
    counter,                // rdtsc
    counter_and_processor,  // rdtscp
    pause,
    branch,  // conditional
    jump,
    end,      // a return, an indirect jump or a trap
    padding,  // a nop or an int3
    fixed,    // one that cannot be moved, such as a call
  };

  std::size_t place = 0;
  std::uint8_t length = 0;
  Kind kind = Kind::plain;
  std::optional<std::int64_t> target;
  std::uint8_t condition = 0;        // of a branch
  std::uint8_t distance_offset = 0;  // where it holds an operand's distance from its own end, if it does
  /// No compiler writes it, so these bytes are probably data.
  bool unlikely = false;
  /// It is of the kinds that set up a system call, or that use the counter.
  bool moves_data = false;
  /// As a switch statement does, whose cases no instruction names.
  bool jumps_by_table = false;
  /// A branch that is diverted in place of the pause that it leads to.
  bool stands_for_pause = false;
  bool is_atomic = false;
  /// It is atomic, and a pause follows if it fails. The library is told before it runs.
  bool takes_spin_lock = false;

  std::size_t end() const { return place + length; }
  /// A pause is diverted too, where it can be. Left alone, its loop is found later, by a poke.
  bool must_be_diverted() const {
    return kind == Kind::system_call || kind == Kind::counter || kind == Kind::counter_and_processor;
  }
  bool falls_through() const { return kind != Kind::jump && kind != Kind::end; }
};

std::optional<Instruction> decode(ByteView code, std::size_t place);

/// What an instruction does to registers and memory. A register is a bit.
struct Effects {
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t addresses_by = 0;
  bool loads = false;
  bool stores = false;
  bool uses_stack = false;
  bool branches = false;
};

Effects effects_of(ByteView code, const Instruction& instruction);

}  // namespace weft

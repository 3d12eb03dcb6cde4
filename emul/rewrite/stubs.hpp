#pragma once

#include <initializer_list>
#include <vector>

#include "emul/rewrite/plan.hpp"
#include "emul/rewrite/sites.hpp"

namespace weft {

/// Assembles a plan: for each site, a stub that does what its instructions did, but by way of the preload
/// library.
class Stubs {
 public:
  void divert(ByteView file, const Site& site);
  void divert(ByteView file, const Detour& detour);
  /// Has a function of the vDSO make the system call that it stands for.
  void replace_function(std::size_t place, std::uint32_t system_call);

  bool empty() const { return patches_.empty(); }
  std::vector<std::uint8_t> finish(bool small_stacks) &&;

 private:
  void put(std::initializer_list<std::uint8_t> bytes) { code_.insert(code_.end(), bytes); }
  void put_number(std::int64_t number);
  /// The last four bytes of an instruction that refers to a place in the program's code.
  void put_distance_to(std::int64_t place);
  /// A short branch, and what it leads over.
  template <typename Body>
  void put_skipped_by(std::uint8_t branch, Body body);
  void put_call(std::size_t entry);
  void put_system_call(std::size_t return_place);
  void put_moved(ByteView file, const Instruction& instruction);
  void put_stub(ByteView file, const Site& site);

  std::vector<std::uint8_t> code_ = std::vector<std::uint8_t>(sizeof(plan::Header));
  std::vector<plan::Patch> patches_;
  std::vector<plan::Link> links_;
};

}  // namespace weft

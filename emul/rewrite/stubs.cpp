#include "emul/rewrite/stubs.hpp"

#include <cstring>

namespace weft {
namespace {

template <typename Record>
std::uint32_t append(std::vector<std::uint8_t>& file, const std::vector<Record>& records) {
  const std::size_t start = (file.size() + 7) / 8 * 8;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(records.data());
  file.resize(start);
  file.insert(file.end(), bytes, bytes + records.size() * sizeof(Record));
  return static_cast<std::uint32_t>(start);
}

}  // namespace

void Stubs::put_number(std::int64_t number) {
  for (int shift = 0; shift < 32; shift += 8) code_.push_back(static_cast<std::uint8_t>(number >> shift));
}

void Stubs::put_distance_to(std::int64_t place) {
  links_.push_back(static_cast<plan::Link>(code_.size()));
  put_number(place - std::ssize(code_) - 4);
}

template <typename Body>
void Stubs::put_skipped_by(std::uint8_t branch, Body body) {
  put({branch, 0});
  const std::size_t start = code_.size();
  body();
  code_[start - 1] = static_cast<std::uint8_t>(code_.size() - start);
}

void Stubs::put_call(std::size_t entry) {
  put({0x48, 0x8D, 0x64, 0x24, static_cast<std::uint8_t>(-plan::red_zone)});  // lea -red_zone(%rsp), %rsp
  put({0xFF, 0x15});                                                          // call *entry(%rip)
  put_number(static_cast<std::int64_t>(entry) - std::ssize(code_) - 4);
  put({0x48, 0x8D, 0xA4, 0x24});  // lea red_zone(%rsp), %rsp
  put_number(plan::red_zone);
}

// A system call destroys %rcx, so that is free to tell unwinders where the call came from, and then to tell
// the stub that this is a clone. A new thread returns on another stack, so the stub makes that call itself.
void Stubs::put_system_call(std::size_t return_place) {
  put({0x48, 0x8D, 0x0D});  // lea return_place(%rip), %rcx
  put_distance_to(static_cast<std::int64_t>(return_place));
  put_call(offsetof(plan::Header, system_call));
  constexpr std::uint8_t jrcxz = 0xE3;
  put_skipped_by(jrcxz, [this] {
    put({0x0F, 0x05});  // syscall
    put_call(offsetof(plan::Header, after_clone));
  });
}

void Stubs::put_moved(ByteView file, const Instruction& instruction) {
  using enum Instruction::Kind;
  if (instruction.takes_spin_lock) put_call(offsetof(plan::Header, spin_lock));
  if (instruction.kind == system_call) return put_system_call(instruction.end());
  if (instruction.kind == pause) return put_call(offsetof(plan::Header, pause));
  if (instruction.must_be_diverted()) {
    put_call(offsetof(plan::Header, counter));
    if (instruction.kind == counter_and_processor) put({0xB9, 0, 0, 0, 0});  // mov $0, %ecx
  } else if (instruction.stands_for_pause) {
    const auto opposite_branch = static_cast<std::uint8_t>(0x70 | (instruction.condition ^ 1));
    put_skipped_by(opposite_branch, [&] {
      put_call(offsetof(plan::Header, pause));
      put({0xE9});  // jmp
      put_distance_to(*instruction.target);
    });
  } else if (instruction.target) {
    instruction.kind == jump ? put({0xE9})
                             : put({0x0F, static_cast<std::uint8_t>(0x80 | instruction.condition)});
    put_distance_to(*instruction.target);
  } else {
    const std::size_t start = code_.size();
    code_.insert(code_.end(), &file[instruction.place], &file[instruction.place] + instruction.length);
    if (instruction.distance_offset == 0) return;
    std::uint32_t distance = 0;
    std::memcpy(&distance, &code_[start + instruction.distance_offset], sizeof distance);
    distance += static_cast<std::uint32_t>(instruction.place - start);
    std::memcpy(&code_[start + instruction.distance_offset], &distance, sizeof distance);
    links_.push_back(static_cast<plan::Link>(start + instruction.distance_offset));
  }
}

void Stubs::put_stub(ByteView file, const Site& site) {
  for (const Instruction& instruction : site) put_moved(file, instruction);
  put({0xE9});  // jmp
  put_distance_to(static_cast<std::int64_t>(site.back().end()));
}

void Stubs::divert(ByteView file, const Site& site) {
  patches_.push_back({site.front().place, code_.size()});
  put_stub(file, site);
}

void Stubs::divert(ByteView file, const Detour& detour) {
  divert(file, detour.by_way_of);
  patches_.push_back(
      {detour.by_way_of.front().place + plan::jump_bytes, code_.size(), detour.diverted.place});
  put_stub(file, {detour.diverted});
}

void Stubs::replace_function(std::size_t place, std::uint32_t system_call) {
  patches_.push_back({place, code_.size()});
  put({0xB8});  // mov $system_call, %eax
  put_number(system_call);
  put_system_call(place + 1);
  put({0xC3});  // ret
}

std::vector<std::uint8_t> Stubs::finish(bool small_stacks) && {
  const plan::Header header{.small_stacks = small_stacks,
                            .patch_count = static_cast<std::uint32_t>(patches_.size()),
                            .patches = append(code_, patches_),
                            .link_count = static_cast<std::uint32_t>(links_.size()),
                            .links = append(code_, links_)};
  std::memcpy(code_.data(), &header, sizeof header);
  return std::move(code_);
}

}  // namespace weft

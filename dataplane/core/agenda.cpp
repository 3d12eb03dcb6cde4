#include "dataplane/core/agenda.hpp"

#include <bit>
#include <cstring>

namespace weft {
namespace {

/// Puts the event among those before `end`, which are in order.
void insert_sorted(const Posting** begin, const Posting** end, const Posting* event) {
  for (; end != begin && later(*end[-1], *event); --end) *end = end[-1];
  *end = event;
}

}  // namespace

void Agenda::load(std::span<const Posting> posted) {
  constexpr std::size_t few = 10;
  constexpr std::size_t very_many = UINT16_MAX;
  if (sorted_.size() <= posted.size()) [[unlikely]] {
    sorted_.resize(2 * posted.size() + 1);
    left_.resize(sorted_.size());
  }
  last_.at = end_;
  last_.order = UINT64_MAX;
  head_ = tail_ = lowest_ + (highest_ - lowest_) / 4;
  tail_->at = never;
  if (posted.size() <= few) return sort_few(posted);
  posted.size() <= very_many ? sort_many(posted) : sort_very_many(posted);
}

[[gnu::noinline]] void Agenda::sort_very_many(std::span<const Posting> posted) {
  const Posting** end = sorted_.data();
  left_count_ = 0;
  for (const Posting& event : posted) (event.at > end_ ? left_[left_count_++] : *end++) = &event;
  std::sort(sorted_.data(), end, [](const Posting* a, const Posting* b) { return later(*b, *a); });
  *end = &last_;
}

void Agenda::sort_few(std::span<const Posting> posted) {
  const Posting** const begin = sorted_.data();
  const Posting** end = begin;
  left_count_ = 0;
  for (const Posting& event : posted) {
    if (event.at > end_) {
      left_[left_count_++] = &event;
    } else {
      insert_sorted(begin, end++, &event);
    }
  }
  *end = &last_;
}

// By counting, into so many equal parts of the window that most hold one event or none.
void Agenda::sort_many(std::span<const Posting> posted) {
  const Time start = start_;
  const auto span = static_cast<std::uint64_t>((end_ - start).count());
  const int shift = std::max(
      0, static_cast<int>(std::bit_width(span)) - static_cast<int>(std::bit_width(posted.size())) - 1);
  const std::size_t beyond = (span >> shift) + 1;
  const auto part_of = [=](const Posting& event) {
    const auto offset = static_cast<std::uint64_t>((event.at - start).count());
    return (offset > span ? beyond << shift : offset) >> shift;
  };
  const std::size_t words = beyond / 4 + 1;
  if (places_.size() < 4 * words) places_.resize(4 * words);
  std::uint16_t* const places = places_.data();
  std::memset(places, 0, 8 * words);
  for (const Posting& event : posted) ++places[part_of(event)];

  // Four running sums at a time.
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t ones = 0x0001'0001'0001'0001;
  std::uint64_t before = 0;
  for (std::size_t i = 0; i < words; ++i) {
    std::uint64_t counts = 0;
    std::memcpy(&counts, places + 4 * i, 8);
    const std::uint64_t sums = counts * ones;
    const std::uint64_t starts = sums - counts + before * ones;
    std::memcpy(places + 4 * i, &starts, 8);
    before += sums >> 48;
  }

  const Posting** const begin = sorted_.data();
  const Posting** const end = begin + places[beyond];
  for (const Posting& event : posted) begin[places[part_of(event)]++] = &event;
  for (const Posting** place = begin + 1; place < end; ++place) {
    if (later(*place[-1], **place)) [[unlikely]]
      insert_sorted(begin, place, *place);
  }
  left_count_ = begin + posted.size() - end;
  std::copy_n(end, left_count_, left_.begin());
  *end = &last_;
}

[[gnu::noinline]] void Agenda::add_slowly(Time at, std::uint64_t order, EventTarget* target, void* data) {
  if (head_ == lowest_ || tail_ == highest_) make_room();
  Event* place = tail_++;
  tail_->at = never;
  for (; place != head_ && place[-1].at > at; --place) place->assign(place[-1]);
  place->assign({at, order, target, data});
}

void Agenda::make_room() {
  std::vector<Event> roomy(std::max<std::size_t>(256, 4 * (tail_ - head_)), Event{never});
  lowest_ = &roomy[1];
  highest_ = &roomy.back();
  Event* const head = &roomy[roomy.size() / 4];
  tail_ = std::copy(head_, tail_, head);
  head_ = head;
  added_ = std::move(roomy);
}

}  // namespace weft

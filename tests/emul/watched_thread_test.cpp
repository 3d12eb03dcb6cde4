#include "emul/boundary/watched_thread.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

using namespace std::chrono_literals;

/// The record is of no thread, so a look finds nothing to poke.
struct WatchedThreadTest : testing::Test {
  void SetUp() override {
    set_state(channel::State::resting);
    thread.observe(start);
  }
  void set_state(channel::State state) { record.state = followed_by(record.state, state); }

  const WallClock::time_point start = WallClock::now();
  channel::Thread record{};
  WatchedThread thread{record, 0, 0};
};

TEST_F(WatchedThreadTest, LooksUntilItIsSeenToStop) {
  thread.release(start, true);
  set_state(channel::State::resting);
  EXPECT_TRUE(thread.is_looking());
  thread.observe(start);
  EXPECT_FALSE(thread.is_active());
  thread.release(start);
  EXPECT_TRUE(thread.is_active());
  EXPECT_FALSE(thread.is_looking());
}

TEST_F(WatchedThreadTest, AComputationIsLeftAloneUntilADeadline) {
  record.likely_to_compute = true;
  thread.release(start);
  thread.look_within(5ms);
  EXPECT_EQ(thread.next_look(), start + 1ms);
  thread.look_within(300us);
  EXPECT_EQ(thread.next_look(), start + 300us);

  // A call at the start of its turn does not put that look off, and another follows soon.
  ++record.calls;
  thread.observe(start + 300us);
  thread.look_within(300us);
  EXPECT_EQ(thread.next_look(), start + 450us);
}

TEST_F(WatchedThreadTest, ACallThatMayEndUnannouncedIsLookedAtSoon) {
  record.likely_to_compute = true;
  set_state(channel::State::calling);
  thread.observe(start);
  EXPECT_EQ(thread.next_look(), start + 100us);
}

}  // namespace
}  // namespace weft

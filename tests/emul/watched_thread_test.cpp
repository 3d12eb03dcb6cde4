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
  void give_turn(bool to_look = false) {
    thread.begin_turn(start, to_look);
    thread.release();
  }

  const WallClock::time_point start = WallClock::now();
  channel::Thread record{};
  WatchedThread thread{record, 0, 0};
};

TEST_F(WatchedThreadTest, LooksUntilItIsSeenToStop) {
  give_turn(true);
  set_state(channel::State::resting);
  EXPECT_TRUE(thread.is_looking());
  thread.observe(start);
  EXPECT_FALSE(thread.is_active());
  give_turn();
  EXPECT_TRUE(thread.is_active());
  EXPECT_FALSE(thread.is_looking());
}

TEST_F(WatchedThreadTest, ASleeperIsLookedAtOnlyIfItIsMarkedOrMayHaveASignal) {
  const auto is_looked_at = [this](bool is_marked, bool by_signal) {
    set_state(channel::State::blocked);
    thread.observe(start);
    record.may_be_woken = is_marked;
    return thread.check_for_waking(start, by_signal);
  };
  EXPECT_TRUE(is_looked_at(false, false));
  record.sleeps_on = 4096;
  EXPECT_FALSE(is_looked_at(false, false));
  EXPECT_TRUE(is_looked_at(true, false));
  EXPECT_TRUE(is_looked_at(false, true));
}

TEST_F(WatchedThreadTest, AComputationIsLeftAloneUntilAnotherThreadIsReady) {
  record.likely_to_compute = true;
  give_turn();
  thread.show({.running = 1});
  EXPECT_FALSE(record.accompanied);
  EXPECT_EQ(thread.next_look(), start + 1ms);

  // A call from before then does not put that look off.
  ++record.calls;
  thread.show({.running = 1, .ready = 1});
  EXPECT_TRUE(record.accompanied);
  EXPECT_EQ(thread.next_look(), start + 100us);
  thread.observe(start + 100us);
  EXPECT_EQ(thread.next_look(), start + 250us);
}

TEST_F(WatchedThreadTest, OneThatIsAccompaniedFromTheStartTimesItsOwnTurn) {
  record.likely_to_compute = true;
  thread.begin_turn(start);
  thread.show({.running = 2});
  EXPECT_EQ(channel::state_of(record.state), channel::State::resting);
  thread.release();
  EXPECT_EQ(channel::state_of(record.state), channel::State::running);
  EXPECT_TRUE(record.accompanied);
  EXPECT_EQ(thread.next_look(), start + 1ms);
}

TEST_F(WatchedThreadTest, ACallThatMayEndUnannouncedIsLookedAtSoon) {
  record.likely_to_compute = true;
  set_state(channel::State::calling);
  thread.observe(start);
  EXPECT_EQ(thread.next_look(), start + 100us);
}

}  // namespace
}  // namespace weft

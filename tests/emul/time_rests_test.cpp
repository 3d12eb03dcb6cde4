#include <gtest/gtest.h>

#include "emul/time/meter.hpp"
#include "emul/time/rests.hpp"

namespace weft {
namespace {

/// Returns whether it is time to rest.
bool poll(Meter& meter) {
  meter.poll_in_vain(Rests::Poll::queue, 1);
  return meter.rests().is_due();
}

/// Polls until the meter says to rest, and rests for as long as it says.
Picoseconds rest(Meter& meter, Picoseconds work_between_polls = 0) {
  do {
    meter.work(work_between_polls);
  } while (!poll(meter));
  const Picoseconds length = meter.rest_until() - meter.now();
  meter.rested(meter.rest_until());
  return length;
}

TEST(Meter, RestsSoonerOnceNewsHasEndedARest) {
  Meter meter(0, 0);
  const auto polls_until_rest = [&meter] {
    int polls = 1;
    while (!poll(meter)) ++polls;
    return polls;
  };
  EXPECT_EQ(polls_until_rest(), 34);
  meter.rested(meter.now() + one_us);
  EXPECT_EQ(polls_until_rest(), 4);
  meter.rested(meter.rest_until());
  EXPECT_EQ(polls_until_rest(), 34);
}

TEST(Meter, RestsGrowWithTheWaitAndStartAgainAfterProgress) {
  Meter meter(WorkScale::as_measured, 0);
  EXPECT_EQ(rest(meter), 20 * one_us);
  meter.rests().set_count(Rests::Count::endless);
  while (meter.now() < 1000 * one_ms) {
    const Picoseconds waited = meter.now();
    EXPECT_EQ(rest(meter), std::clamp(waited / 8, 20 * one_us, 4 * one_ms));
  }
  meter.use_device(0);
  meter.read_clock(0);
  EXPECT_EQ(rest(meter), one_us);
}

TEST(Meter, WorkBetweenEmptyPollsSetsThePace) {
  Meter meter(WorkScale::as_measured, 0);
  for (int round = 0; round < 1000; ++round) rest(meter, 2 * one_us);
  EXPECT_EQ(meter.now(), 1000 * 34 * 2 * one_us);
}

TEST(Meter, SoDoesWorkBetweenSystemCallsAndIsChargedOnce) {
  for (const int pieces : {1, 100}) {
    Meter meter(WorkScale::as_measured, 0);
    for (int call = 0; call < 8000; ++call) {
      for (int piece = 0; piece < pieces; ++piece) meter.work(2 * one_us);
      meter.poll_in_vain(Rests::Poll::call);
      if (meter.rests().is_due()) meter.rested(meter.rest_until());
    }
    EXPECT_EQ(meter.now(), 2 * one_us * pieces * 8000);
  }
}

TEST(Meter, TakesALoopOfPausesForAWait) {
  Meter meter(WorkScale::as_measured, 0);
  do {
    for (unsigned pause = 0; pause < Rests::pauses_per_poll; ++pause) meter.work(50 * one_ns);
    meter.poll_in_vain(Rests::Poll::pauses);
  } while (!meter.rests().is_due());
  EXPECT_EQ(meter.rest_until(), 20 * one_us);
}

TEST(Meter, TakesNeitherAColdStartNorAnInterruptForWorkBetweenPolls) {
  Meter meter(WorkScale::as_measured, 0);
  for (int poll = 0; poll < 34; ++poll) {
    meter.work(poll < 10 ? 4 * one_us : poll == 30 ? 40 * one_us : 100 * one_ns);
    meter.poll_in_vain(Rests::Poll::queue, 1);
  }
  EXPECT_EQ(meter.rest_until(), 20 * one_us);
}

TEST(Meter, ACountedLoopTakesTheTimeOfItsPollsInFewTurns) {
  for (const auto& [scale, each] :
       {std::pair(0L, 25 * one_ns), std::pair(WorkScale::as_measured, 125 * one_ns)}) {
    Meter meter(scale, 0);
    meter.rests().set_count(Rests::Count::may_end_loop);
    int polls = 0;
    int rests = 0;
    for (bool enough = false; polls < 1'000'000 || !enough; ++polls) {
      meter.work(100 * one_ns + PollWork::crossing);
      enough = poll(meter);
      if (!enough) continue;
      meter.rested(meter.rest_until());
      ++rests;
    }
    EXPECT_EQ(meter.now(), polls * each);
    EXPECT_LT(rests, 1400);
  }
}

TEST(Rests, StandForAWaitOnlyWhereOneIsKnownOrHasGoneOnForLong) {
  const auto turn = [](Rests& rests, bool answered) {
    std::int64_t polls = 0;
    do {
      rests.note_poll(Rests::Poll::queue, 1, false);
      rests.note_history(answered);
      ++polls;
    } while (!rests.is_due());
    const Picoseconds length = rests.length();
    rests.note_rest(length);
    return std::pair(polls, length);
  };
  Rests rests;
  EXPECT_EQ(turn(rests, true).second, 20 * one_us);
  for (std::int64_t polls = 0; polls < 1'000'000;) {
    const auto [more, length] = turn(rests, false);
    EXPECT_EQ(length, more * 25 * one_ns);
    polls += more;
  }
  for (int more = 0; more < 100; ++more) turn(rests, false);
  EXPECT_EQ(turn(rests, false), std::pair(34L, 4 * one_ms));
}

TEST(Rests, DoubtAKnownWaitFromItsFourthTurnUnlessItReadsAClock) {
  for (const bool reads_clock : {false, true}) {
    Rests rests;
    Picoseconds taken = 0;
    for (int poll = 0; poll < 60'000; ++poll) {
      if (reads_clock) rests.note_clock_read();
      rests.note_poll(Rests::Poll::queue, 1, false);
      rests.note_history(true);
      if (!rests.is_due()) continue;
      taken += rests.length();
      rests.note_rest(rests.length());
    }
    EXPECT_EQ(std::abs(taken - 60'000 * 25 * one_ns) < 100 * one_us, !reads_clock);
  }
}

TEST(Rests, LetTimePassForASpinThatFollowsACountedLoop) {
  Rests rests;
  rests.set_count(Rests::Count::may_end_loop);
  EXPECT_EQ(rests.length(), 20 * one_us);
}

TEST(Meter, NewsTakesNothingOffThePollsThatAreOwed) {
  Meter meter(0, 0);
  meter.rests().set_count(Rests::Count::may_end_loop);
  while (!poll(meter)) {
  }
  meter.rested(100 * one_ns);
  rest(meter);
  EXPECT_EQ(meter.now(), (34 + 4) * 25 * one_ns);
}

}  // namespace
}  // namespace weft

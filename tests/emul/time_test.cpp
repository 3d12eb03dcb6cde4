#include <gtest/gtest.h>

#include "emul/time/company.hpp"
#include "emul/time/count_watch.hpp"
#include "emul/time/loop_watch.hpp"
#include "emul/time/meter.hpp"
#include "emul/time/spin_watch.hpp"
#include "emul/time/standing.hpp"
#include "emul/time/turns.hpp"

namespace weft {
namespace {

constexpr std::uintptr_t here = 1000;
constexpr std::uintptr_t there = 1001;

/// What some work after a completion adds to the clock.
Picoseconds cost_of(Meter& meter, Picoseconds work, std::uintptr_t place = here) {
  meter.use_device(place);
  const Picoseconds start = meter.now();
  meter.work(work);
  return meter.now() - start;
}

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

TEST(Meter, ChargesWorkAtTheHostsSpeed) {
  Meter measured(WorkScale::as_measured, 0);
  Meter fourfold(WorkScale::as_measured / 4, 0);
  Meter free(0, 0);
  EXPECT_EQ(cost_of(measured, 8 * one_ms), 8 * one_ms);
  EXPECT_EQ(cost_of(fourfold, 8 * one_ms), 2 * one_ms);
  EXPECT_EQ(cost_of(free, 8 * one_ms), 0);
}

TEST(Meter, ChargesShortWorkOnlyWhereItRecurs) {
  Meter meter(WorkScale::as_measured, 0);
  for (const Picoseconds charged : {0L, 0L, 0L, 30 * one_us, 30 * one_us}) {
    EXPECT_EQ(cost_of(meter, 30 * one_us), charged);
    EXPECT_EQ(cost_of(meter, 9 * one_us, there), 0);
  }
  EXPECT_EQ(cost_of(meter, 9 * one_us), 0);
  EXPECT_EQ(cost_of(meter, 99 * one_us, there), 0);
}

// As in MPI, where every completion is found by one call in a library.
TEST(Meter, ChargesWorkThatFollowsOneCompletionInAHundred) {
  Meter meter(WorkScale::as_measured, 0);
  Picoseconds charged = 0;
  for (int step = 0; step < 50; ++step) {
    for (int completion = 1; completion < 100; ++completion) charged += cost_of(meter, 200 * one_ns);
    charged += cost_of(meter, 60 * one_us);
  }
  EXPECT_EQ(charged, 49 * 60 * one_us);
}

TEST(Meter, ForgivesInterruptsThatAreASmallShareOfShortStretches) {
  Meter meter(WorkScale::as_measured, 0);
  cost_of(meter, one_ms);
  for (int interrupt = 0; interrupt < 50; ++interrupt) {
    EXPECT_EQ(cost_of(meter, 60 * one_us), 0);
    for (int completion = 0; completion < 240; ++completion) cost_of(meter, one_us);
  }
}

TEST(Meter, ComputesFromALongPieceOfWorkUntilTheNextCall) {
  Meter meter(WorkScale::as_measured, 0);
  meter.work(one_ms);
  EXPECT_FALSE(meter.begins_to_compute(5 * one_us));
  EXPECT_TRUE(meter.begins_to_compute(one_ms));
  meter.read_clock();
  EXPECT_FALSE(meter.begins_to_compute(one_ms));
  EXPECT_TRUE(meter.computes());
  meter.call_kernel();
  EXPECT_TRUE(meter.begins_to_compute(one_ms));
  meter.use_device(here);
  EXPECT_FALSE(meter.computes());
}

TEST(Turns, GrowWithAComputation) {
  Meter meter(WorkScale::as_measured, 0);
  EXPECT_EQ(Turns::watched(meter), 100 * one_us);
  cost_of(meter, 50 * one_us);
  EXPECT_EQ(Turns::watched(meter), 15 * one_us);
  meter.use_device(here);
  meter.work(8 * one_ms);
  EXPECT_EQ(Turns::computing(meter), 4 * one_ms);
  EXPECT_EQ(Turns::watched(meter), 2 * one_ms);
  meter.work(72 * one_ms);
  EXPECT_EQ(Turns::computing(meter), 10 * one_ms);
  meter.work(1000 * one_ms);
  EXPECT_EQ(Turns::computing(meter), 64 * one_ms);
}

TEST(Turns, EndAtATimerAndSoonAfterAnotherThreadsDeadline) {
  Meter meter(WorkScale::as_measured, 0);
  meter.work(8 * one_ms);
  meter.begins_to_compute(8 * one_ms);
  const Turns alone{meter};
  const Turns watched{.meter = meter, .is_watched = true};
  const Turns past_timer{.meter = meter, .next_timer = 8 * one_ms};
  const Turns past_deadline{.meter = meter, .next_deadline = 8 * one_ms};
  const auto leads = [](const Turns& turns) { return std::pair(turns.lead_at_call(), turns.lead_at_poke()); };
  EXPECT_EQ(leads(alone), std::pair(4 * one_ms, 4 * one_ms));
  EXPECT_EQ(leads(watched), std::pair(2 * one_ms, one_ms));
  EXPECT_EQ(leads(past_timer), std::pair(0L, 0L));
  EXPECT_EQ(leads(past_deadline), std::pair(one_ms, 0L));
}

TEST(Meter, ChargesAlikeHoweverManyReadsAFileTakes) {
  for (const int reads : {1, 20}) {
    Meter meter(0, 0);
    for (int read = 0; read < reads; ++read) {
      meter.call_kernel();
      meter.waive_call();
    }
    meter.call_kernel();
    EXPECT_EQ(meter.now(), 250 * one_ns);
  }
}

TEST(Meter, ChargesHalfOfThePieceInWhichWorkTurnedToSpinning) {
  const auto charged = [](Picoseconds work, Picoseconds last) {
    Meter meter(WorkScale::as_measured, 0);
    meter.work(work);
    const Picoseconds start = meter.now();
    meter.work_then_spin(last);
    return meter.now() - start;
  };
  EXPECT_EQ(charged(one_ms, 300 * one_us), 150 * one_us);
  EXPECT_EQ(charged(one_ms, 100 * one_ms), 250 * one_us);  // the poke came late
  EXPECT_EQ(charged(0, 300 * one_us), 0);
}

TEST(Meter, AddsUpWorkBetweenReadsOfTheClock) {
  Meter meter(WorkScale::as_measured, 0);
  for (int read = 1; read <= 20'000; ++read) {
    meter.work(one_us);
    meter.read_clock();
    if (read % 1000 == 0) meter.caught_up(meter.now());
  }
  EXPECT_EQ(meter.now(), 20'000 * (one_us + 50 * one_ns));
}

TEST(Meter, ForgivesTheFirstPostItsColdStart) {
  Meter meter(WorkScale::as_measured, 0);
  for (int setting_up = 0; setting_up < 4; ++setting_up) cost_of(meter, 30 * one_us);
  for (const Picoseconds charged : {0L, 15 * one_us}) {
    meter.use_device(here);
    const Picoseconds start = meter.now();
    meter.work(15 * one_us);
    meter.use_device(there);
    EXPECT_EQ(meter.now() - start, charged + Meter::device_call);
  }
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

TEST(Meter, CallsBesideTheDeviceCostNextToNothing) {
  Meter meter(0, 0);
  meter.use_device(here);
  for (int call = 0; call < 8; ++call) meter.call_kernel();
  EXPECT_EQ(meter.now(), 9 * one_ns);
  meter.call_kernel();
  EXPECT_EQ(meter.now(), 259 * one_ns);
}

TEST(Meter, FreeWorkWithoutACallEndsUpCharged) {
  Meter meter(0, 0);
  EXPECT_TRUE(meter.work(400 * one_ms));
  meter.call_kernel();
  EXPECT_TRUE(meter.work(400 * one_ms));
  EXPECT_FALSE(meter.work(400 * one_ms));
  EXPECT_EQ(meter.now(), 300 * one_ms + 250 * one_ns);
}

TEST(Meter, RestsGrowWithTheWaitAndStartAgainAfterProgress) {
  Meter meter(WorkScale::as_measured, 0);
  EXPECT_EQ(rest(meter), 20 * one_us);
  while (meter.now() < 1000 * one_ms) {
    const Picoseconds waited = meter.now();
    EXPECT_EQ(rest(meter), std::clamp(waited / 8, 20 * one_us, 4 * one_ms));
  }
  meter.use_device(here);
  meter.read_clock();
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

TEST(Standing, TheFabricPassesNoRunningThreadAndNoDeadline) {
  using std::chrono::microseconds;
  const Standing::Rules two_cores{.seats = 2, .lockstep = false};
  const Standing::Rules repeatable;
  Standing standing;
  EXPECT_EQ(standing.reach(repeatable, microseconds(1)), never);
  standing.add_waiting(microseconds(9));
  EXPECT_EQ(standing.reach(repeatable, microseconds(1)), microseconds(9));

  standing.add_running(microseconds(5));
  EXPECT_EQ(standing.reach(two_cores, microseconds(1)), microseconds(5));
  EXPECT_EQ(standing.reach(repeatable, microseconds(1)), microseconds(1));
  EXPECT_TRUE(standing.has_seat(two_cores));
  EXPECT_FALSE(standing.has_seat(repeatable));

  standing.add_running(microseconds(7));
  standing.add_ahead(microseconds(3));
  EXPECT_EQ(standing.reach(two_cores, microseconds(1)), microseconds(3));
  EXPECT_EQ(standing.front, microseconds(7));
  EXPECT_FALSE(standing.has_seat(two_cores));
}

TEST(Standing, AHostThatComputesKeepsOthersWaiting) {
  const Standing::Rules apart{.seats = 8, .lockstep = false};
  const Standing::Rules together{.seats = 8, .lockstep = false, .compute_together = true};
  Standing standing;
  standing.add({.running = 1, .computing_host = 2});
  standing.add_running({});
  EXPECT_TRUE(standing.has_seat(apart, 2));
  EXPECT_FALSE(standing.has_seat(apart, 1));
  EXPECT_TRUE(standing.has_seat(together, 1));
}

TEST(NextLook, ComesWithTheFirstHandOverHoweverLongTheRest) {
  using std::chrono::microseconds;
  NextLook look;
  EXPECT_EQ(look.due(microseconds(20)), microseconds(20));
  look.note_progress(microseconds(15), false);
  EXPECT_EQ(look.due(microseconds(20)), microseconds(15));
  EXPECT_EQ(look.due(microseconds(1)), microseconds(1));
  look.note_progress(microseconds(18), true);
  look.note_progress(microseconds(50), true);
  EXPECT_EQ(look.due(microseconds(20)), microseconds(18));
  EXPECT_EQ(look.due(microseconds(1)), microseconds(18));
}

using Finding = SpinWatch::Finding;

TEST(SpinWatch, NeedsAWholeRoundWithTheSameRegisters) {
  SpinWatch watch;
  EXPECT_EQ(watch.see({here, 7, true}), Finding::suspected);
  EXPECT_EQ(watch.see({here, 7, false}), Finding::suspected);
  EXPECT_EQ(watch.see({there, 8, false}), Finding::suspected);
  EXPECT_EQ(watch.see({here, 7, false}), Finding::new_spin);
  // After its rest, one instruction is no round.
  EXPECT_EQ(watch.see({there, 8, true}), Finding::suspected);
  EXPECT_EQ(watch.see({there, 8, true}), Finding::spin);
}

TEST(SpinWatch, GivesASearchBackWhatWasWithheld) {
  SpinWatch watch;
  EXPECT_EQ(watch.see({here, 1, true}), Finding::suspected);
  watch.withhold(one_ms);
  EXPECT_EQ(watch.see({here, 2, true}), Finding::work);
  EXPECT_EQ(watch.take_owed(), one_ms);
  watch.see_call();
  EXPECT_EQ(watch.see({there, 3, true}), Finding::work);
  EXPECT_EQ(watch.take_owed(), 0);
}

TEST(SpinWatch, TrustsALoopThatHasSpunThoughItIsLeftEarly) {
  SpinWatch watch;
  watch.see({here, 1, true});
  watch.see({here, 1, true});
  watch.see_work();
  for (const Picoseconds owed : {0L, 0L, 0L, one_us}) {
    EXPECT_EQ(watch.see({here, 2, true}), Finding::suspected);
    watch.withhold(one_us);
    watch.see_work();
    EXPECT_EQ(watch.take_owed(), owed);
  }
  EXPECT_EQ(watch.see({here, 2, true}), Finding::work);
  EXPECT_EQ(watch.see({here, 2, true}), Finding::spin);
}

/// A thread in a loop of polls.
struct LoopWatchTest : testing::Test {
  /// Its first poll may lead to `act`, and each half of its turn counts in a word of the stack.
  template <typename Act>
  bool moves_on(Act act) {
    act();
    ++view.stack[3];
    watch.see_midway(view);
    ++view.stack[3];
    return watch.see_end(view);
  }
  void SetUp() override {
    moves_on([] {});
  }

  LoopWatch watch;
  StackView view{.stack_pointer = 0x7FF00, .stack_count = StackView::stack_words};
};

TEST_F(LoopWatchTest, TellsAnOuterLoopsCountFromTheWaitsOwn) {
  EXPECT_FALSE(moves_on([] {}));
  EXPECT_TRUE(moves_on([&] { ++view.stack.back(); }));
  EXPECT_FALSE(moves_on([] {}));
  EXPECT_TRUE(moves_on([&] { ++view.registers[2]; }));
}

TEST_F(LoopWatchTest, RemembersACountThatChangesInFewTurns) {
  watch.see_midway(view);
  ++view.stack[9];
  EXPECT_FALSE(watch.see_end(view));
  for (int turn = 0; turn < 5; ++turn) moves_on([] {});
  EXPECT_FALSE(moves_on([&] { ++view.stack[9]; }));
}

TEST_F(LoopWatchTest, TakesNoCountForRestlessWhileAnotherThreadRuns) {
  watch.see_midway(view);
  ++view.stack[9];
  EXPECT_TRUE(watch.see_end(view, false));
  EXPECT_TRUE(moves_on([&] { ++view.stack[9]; }));
}

TEST_F(LoopWatchTest, DisregardsWhatTheLoopHasLeftBelowItself) {
  EXPECT_FALSE(moves_on([&] {
    ++view.stack[9];
    watch.disregard_below(view.stack_pointer + 10 * StackView::word_bytes);
  }));
  EXPECT_TRUE(moves_on([&] { ++view.stack[9]; }));
}

/// A thread that polls some queues in turn, and rests after 34 polls.
struct CountWatchTest : testing::Test {
  /// `step` is added to a word of the stack in each round. Returns whether the loop is then taken to count.
  bool counts(std::uint64_t step, int rounds, long queues = 1) {
    for (int round = 0; round < rounds; ++round, view.stack[7] += step) {
      for (long queue = 0; queue < queues; ++queue) {
        view.registers[1] = queue;
        watch.offer_look(++polls * one_us);
        if (StackView* wanted = watch.wanted_view({view.stack_pointer, queue, code}, 1)) {
          *wanted = view;
          watch.see();
        }
        if (polls % 34 == 0) watch.note_rest();
      }
    }
    return watch.count() == Rests::Count::may_end_loop;
  }

  CountWatch watch;
  StackView view{.stack_pointer = 0x7FF00, .stack_count = 8};
  std::uintptr_t code = here;
  std::int64_t polls = 0;
};

TEST_F(CountWatchTest, FindsACountOfEitherSignInEitherHalfOfAWord) {
  for (const std::uint64_t step : {1UL, -1UL, 1UL << 32}) {
    EXPECT_TRUE(counts(step, 200));
    EXPECT_FALSE(counts(0, 200));
  }
}

TEST_F(CountWatchTest, TakesNeitherAClockNorAQueuesNumberForACount) {
  EXPECT_FALSE(counts(50, 200));
  EXPECT_FALSE(counts(0, 200, 20));
  EXPECT_TRUE(counts(1, 20, 20));
}

TEST_F(CountWatchTest, SoonGivesUpACountWhoseLoopAnAnswerHasEnded) {
  EXPECT_TRUE(counts(1, 100'000));
  watch.note_answer({view.stack_pointer});
  view.stack[7] = 0;
  EXPECT_TRUE(counts(1, 65'000));
  EXPECT_FALSE(counts(1, 1000));
  view.stack[7] = 0;
  code = there;
  EXPECT_TRUE(counts(1, 100'000));
}

TEST_F(CountWatchTest, BlamesNoLoopForAnAnswerThatComesAfterIt) {
  counts(1, 200);
  watch.note_answer({view.stack_pointer - 64});
  view.stack[7] = 0;
  EXPECT_TRUE(counts(1, 100'000));
}

TEST_F(CountWatchTest, KeepsToACountThroughALookThatMissesIt) {
  counts(1, 200);
  watch.note_answer({view.stack_pointer});
  view.stack[7] = 0;
  counts(1, 65'000);
  counts(0, 34);
  EXPECT_FALSE(counts(1, 1000));
}

TEST_F(CountWatchTest, FollowsACountThatGoesOnAfterAnAnswerButNotForEver) {
  counts(1, 200);
  watch.note_answer({view.stack_pointer});
  EXPECT_TRUE(counts(1, 16'000'000));
  EXPECT_FALSE(counts(1, 1'000'000));
}

}  // namespace
}  // namespace weft

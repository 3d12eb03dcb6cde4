#include <gtest/gtest.h>

#include <random>

#include "emul/time/meter.hpp"
#include "emul/time/relay_watch.hpp"
#include "emul/time/turns.hpp"

namespace weft {
namespace {

constexpr std::uintptr_t here = 1000;
constexpr std::uintptr_t there = 1001;

Picoseconds time_added_by(Meter& meter, Picoseconds work) {
  const Picoseconds start = meter.now();
  meter.work(work);
  return meter.now() - start;
}

/// What some work after a completion adds to the clock.
Picoseconds cost_of(Meter& meter, Picoseconds work, std::uintptr_t place = here) {
  meter.use_device(place);
  return time_added_by(meter, work);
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

/// What each piece of work before a post adds to the clock, if the thread has waited for a completion
/// between.
std::vector<Picoseconds> costs_before_posts(Meter& meter, const std::vector<Picoseconds>& pieces,
                                            bool cold = true) {
  std::vector<Picoseconds> costs;
  for (const Picoseconds piece : pieces) {
    if (cold) meter.note_absence();
    meter.use_device(here);
    const Picoseconds start = meter.now();
    meter.work_up_to(there, piece);
    costs.push_back(meter.now() - start);
  }
  return costs;
}

TEST(Meter, ChargesAFewMicrosecondsThatComeEveryTime) {
  for (const auto& [piece, cold, charged] : {std::tuple(4 * one_us, true, 14),
                                             {2 * one_us, true, 0},
                                             {2 * one_us, false, 13},
                                             {one_us / 2, false, 0}}) {
    Meter meter(WorkScale::as_measured / 2, 0);
    const std::vector<Picoseconds> costs = costs_before_posts(meter, std::vector(20, piece), cold);
    EXPECT_EQ(std::ranges::count(costs, piece / 2), charged);
    EXPECT_EQ(std::ranges::count(costs, 0), 20 - charged);
  }
}

TEST(Meter, ChargesAFewMicrosecondsThatComeInARhythm) {
  Meter meter(WorkScale::as_measured, 0);
  const std::vector<Picoseconds> step{4 * one_us, one_us / 2, one_us / 2};
  for (unsigned before = 0; before < RecurringWork::times; ++before) costs_before_posts(meter, step);
  EXPECT_EQ(costs_before_posts(meter, step), (std::vector<Picoseconds>{4 * one_us, 0, 0}));
}

TEST(Meter, AddsShorterPiecesToOneThatRecurs) {
  Meter meter(WorkScale::as_measured, 0);
  Picoseconds cost = 0;
  for (int step = 0; step < 20; ++step) {
    meter.use_device(here);
    const Picoseconds start = meter.now();
    meter.work_up_to(there, 7 * one_us);
    for (int piece = 0; piece < 10; ++piece) meter.work_up_to(there + 1, 700 * one_ns);
    cost = meter.now() - start;
  }
  EXPECT_EQ(cost, 14 * one_us);
}

TEST(Meter, ForgivesAFewMicrosecondsThatComeByChance) {
  Meter meter(WorkScale::as_measured, 0);
  std::mt19937 random(1);
  std::vector<Picoseconds> pieces(2000);
  for (Picoseconds& piece : pieces) piece = random() % 10 == 0 ? 4 * one_us : one_us / 2;
  EXPECT_EQ(std::ranges::count(costs_before_posts(meter, pieces), 0), 2000);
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

/// What a program finds that reads the clock round some work, after so much noise since a completion.
Picoseconds timing_of(Meter& meter, Picoseconds work, Picoseconds noise = 0) {
  cost_of(meter, noise);
  meter.read_clock(there);
  return time_added_by(meter, work);
}

TEST(Meter, ShowsAProgramTheWorkThatItTimesAndNoOther) {
  Meter meter(WorkScale::as_measured, 0);
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ(timing_of(meter, 23 * one_us, 6 * one_us), 23 * one_us);
    timing_of(meter, one_us);
  }
}

TEST(Meter, ChargesWorkThatRecursBeforeAReading) {
  Meter meter(WorkScale::as_measured, 0);
  timing_of(meter, 70 * one_us, 70 * one_us);
  const Picoseconds start = meter.now();
  EXPECT_EQ(timing_of(meter, 70 * one_us, 70 * one_us), 70 * one_us);
  EXPECT_EQ(meter.now() - start, 140 * one_us + 2 * Meter::device_call);
}

TEST(Meter, ForgivesAnInterruptWhereAStampIsUsuallyFollowedByLittle) {
  Meter meter(WorkScale::as_measured, 0);
  for (int round = 0; round < 8; ++round) timing_of(meter, one_us);
  EXPECT_EQ(timing_of(meter, 23 * one_us), 0);
  EXPECT_EQ(timing_of(meter, 23 * one_us), 23 * one_us);
}

TEST(Meter, ComputesFromALongPieceOfWorkUntilTheNextCall) {
  Meter meter(WorkScale::as_measured, 0);
  meter.work(one_ms);
  EXPECT_FALSE(meter.begins_to_compute(5 * one_us));
  EXPECT_TRUE(meter.begins_to_compute(one_ms));
  meter.read_clock(here);
  EXPECT_FALSE(meter.begins_to_compute(one_ms));
  EXPECT_TRUE(meter.computes());
  meter.call_kernel();
  EXPECT_TRUE(meter.begins_to_compute(one_ms));
  meter.use_device(here);
  EXPECT_FALSE(meter.computes());
}

TEST(Meter, ExpectsAComputationToRecurUnlessTheThreadSpins) {
  Meter meter(WorkScale::as_measured, 0);
  cost_of(meter, 90 * one_us);
  EXPECT_FALSE(meter.habits().is_likely_to_compute());
  cost_of(meter, 300 * one_us);
  for (int wait = 0; wait < 32; ++wait) {
    EXPECT_TRUE(meter.habits().is_likely_to_compute());
    meter.woke(meter.now());
  }
  EXPECT_FALSE(meter.habits().is_likely_to_compute());
  meter.habits().note_spin();
  cost_of(meter, 300 * one_us);
  EXPECT_FALSE(meter.habits().is_likely_to_compute());
}

TEST(Turns, GrowWithAComputation) {
  Meter meter(WorkScale::as_measured, 0);
  const Turns alone{meter};
  const Turns watched{.meter = meter, .is_watched = true};
  const Turns accompanied{.meter = meter, .is_accompanied = true};
  EXPECT_EQ(watched.length(), 100 * one_us);
  cost_of(meter, 50 * one_us);
  EXPECT_EQ(watched.length(), 15 * one_us);
  EXPECT_EQ(accompanied.length(), 50 * one_us);
  meter.use_device(here);
  meter.work(8 * one_ms);
  EXPECT_EQ(alone.length(), 4 * one_ms);
  EXPECT_EQ(watched.length(), 2 * one_ms);
  EXPECT_EQ(accompanied.length(), one_ms);
  meter.note_stirring();
  EXPECT_EQ(accompanied.length(), 50 * one_us);
  meter.work(72 * one_ms);
  EXPECT_EQ(accompanied.length(), 9 * one_ms);
  EXPECT_EQ(alone.length(), 10 * one_ms);
  meter.work(1000 * one_ms);
  EXPECT_EQ(alone.length(), 64 * one_ms);
}

TEST(Turns, AreTimedBesideOtherThreadsOrBeforeADeadline) {
  Meter meter(WorkScale::as_measured / 2, 0);
  meter.work(8 * one_ms);
  const auto time_to_poke = [&meter](bool is_accompanied, Picoseconds deadline) {
    return Turns{.meter = meter, .is_accompanied = is_accompanied, .next_deadline = deadline}.time_to_poke();
  };
  EXPECT_EQ(time_to_poke(false, no_deadline), no_deadline);
  EXPECT_EQ(time_to_poke(false, 13 * one_ms), no_deadline);
  EXPECT_EQ(time_to_poke(false, 5 * one_ms), 2 * one_ms);
  EXPECT_EQ(time_to_poke(false, 3 * one_ms), 50 * one_us);
  EXPECT_EQ(time_to_poke(true, no_deadline), one_ms);
  EXPECT_EQ(time_to_poke(true, 4100 * one_us), 200 * one_us);
  EXPECT_EQ((Turns{.meter = meter, .is_watched = true, .next_deadline = 4100 * one_us}.time_to_poke()),
            2 * one_ms);

  const Meter free(0, 0);
  EXPECT_EQ((Turns{.meter = free, .next_timer = one_us}.time_to_poke()), no_deadline);
}

TEST(Meter, ExpectsNoLongWorkAfterManyStepsWithout) {
  Meter meter(WorkScale::as_measured, 0);
  for (unsigned step = 0; step < Habits::usual_steps_between_work; ++step) {
    meter.rested(meter.now() + one_us);
    EXPECT_TRUE(meter.habits().may_work_long());
    meter.work(20 * one_us);
    meter.use_device(here);
  }
  EXPECT_FALSE(meter.habits().may_work_long());
  meter.work(50 * one_us);
  EXPECT_TRUE(meter.habits().may_work_long());
}

TEST(Habits, WaitLongerForWorkOnceAComputationHasComeLate) {
  Habits habits;
  const auto steps_until_given_up = [&habits] {
    unsigned steps = 0;
    for (; habits.may_work_long(); ++steps) habits.note_step();
    return steps;
  };
  EXPECT_EQ(steps_until_given_up(), 256);
  habits.note_work(60 * one_us);
  for (const unsigned steps : {256, 4096, 65536, 65536}) {
    EXPECT_EQ(steps_until_given_up(), steps);
    for (const Picoseconds so_far : {60 * one_us, 150 * one_us, one_ms}) habits.note_work(so_far);
  }
}

TEST(Meter, TakesAPokesCostOffTheWorkOrItsDelayUnlessTheWorkWentOn) {
  constexpr Picoseconds usual = 12 * one_us;
  EXPECT_EQ(Meter::work_before_poke(60 * one_us, usual, 0), 48 * one_us);
  EXPECT_EQ(Meter::work_before_poke(60 * one_us, usual, 8 * one_us), 48 * one_us);
  EXPECT_EQ(Meter::work_before_poke(60 * one_us, usual, 18 * one_us), 40 * one_us);
  EXPECT_EQ(Meter::work_before_poke(900 * one_us, usual, 850 * one_us), 888 * one_us);
  EXPECT_EQ(Meter::work_before_poke(one_us, usual, 8 * one_us), 0);
}

TEST(Meter, DistrustsAPokesUsualCostThatIsFarBeyondItsDelay) {
  EXPECT_EQ(Meter::work_before_poke(60 * one_us, 22 * one_us, 8 * one_us), 45 * one_us);
}

TEST(RelayWatch, WantsAStopOnlyJustAfterAStepOfAThreadThatWorks) {
  RelayWatch watch;
  watch.note_device();
  EXPECT_FALSE(watch.wants_stop());
  watch.note_work(20 * one_us);
  watch.note_device();
  EXPECT_TRUE(watch.wants_stop());
  for (unsigned call = 0; call < RelayWatch::most_calls; ++call) watch.note_call();
  EXPECT_FALSE(watch.wants_stop());
  for (unsigned step = 0; step < RelayWatch::most_steps; ++step) watch.note_device();
  EXPECT_FALSE(watch.wants_stop());
}

TEST(RelayWatch, StopsOnceForEachStepAndNotForAPokeOutOfTime) {
  RelayWatch watch;
  watch.note_work(20 * one_us);
  watch.note_device();
  EXPECT_EQ(watch.judge_poke(one_us), RelayWatch::Poke::early);
  EXPECT_TRUE(watch.wants_stop());
  EXPECT_EQ(watch.judge_poke(3 * one_us), RelayWatch::Poke::timely);
  EXPECT_FALSE(watch.wants_stop());
  watch.note_device();
  EXPECT_EQ(watch.judge_poke(12 * one_us), RelayWatch::Poke::late);
}

TEST(RelayWatch, HeedsAnotherThreadOnlyBesideTheDevice) {
  RelayWatch watch;
  watch.note_work(20 * one_us);
  watch.note_prompt();
  EXPECT_FALSE(watch.wants_stop());
  watch.note_device();
  watch.judge_poke(3 * one_us);
  watch.note_prompt();
  EXPECT_TRUE(watch.wants_stop());
}

TEST(RelayWatch, LearnsHowMuchOfItsTimerIsLeftForWork) {
  constexpr Picoseconds supposed = 22 * one_us;
  constexpr Picoseconds lost = 11 * one_us;
  RelayWatch watch;
  for (int poke = 0; poke < 20; ++poke) watch.judge_poke(watch.timer_span(supposed) - lost);
  EXPECT_NEAR(watch.timer_span(supposed) - lost, RelayWatch::best_stop, 100 * one_ns);
}

TEST(Turns, OfALoopOnTheClockAreASixteenthOfIt) {
  Meter meter(WorkScale::as_measured, 0);
  const auto go_round = [&meter](int rounds) {
    for (int done = 0; done < rounds; ++done) {
      meter.work(100 * one_ns - Meter::clock_read);
      meter.read_clock(here);
    }
  };
  const Turns turns{.meter = meter, .is_watched = true};
  go_round(100);
  EXPECT_EQ(turns.lead_at_call(), Turns::shortest_watched);
  go_round(15'900);
  EXPECT_EQ(turns.lead_at_call(), 100 * one_us);
  meter.work(10 * one_us);
  meter.read_clock(here);
  EXPECT_EQ(turns.lead_at_call(), 50 * one_us);
  // The loop is no part of the computation that follows.
  meter.work(800 * one_us);
  EXPECT_EQ(turns.lead_at_call(), 200 * one_us);
}

TEST(Turns, GrowWhilePokesFindAThreadWaitingAndThenBeginAgain) {
  Meter meter(WorkScale::as_measured, 0);
  const Turns turns{.meter = meter, .is_accompanied = true};
  const auto poke_after = [&](Picoseconds used, bool waits) {
    meter.work(used);
    meter.note_poke(used, waits);
    return turns.length();
  };
  EXPECT_EQ(poke_after(8 * one_ms, false), one_ms);
  EXPECT_EQ(poke_after(100 * one_us, true), Turns::shortest_watched);
  EXPECT_EQ(poke_after(1500 * one_us, true), 100 * one_us);
  EXPECT_EQ(poke_after(100 * one_us, false), Turns::shortest_accompanied);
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
    meter.read_clock(here);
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

}  // namespace
}  // namespace weft

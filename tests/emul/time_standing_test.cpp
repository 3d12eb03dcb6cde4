#include <gtest/gtest.h>

#include "emul/time/company.hpp"
#include "emul/time/standing.hpp"

namespace weft {
namespace {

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

TEST(Company, LooksAndRunsInTurn) {
  const Company working{.running = 1};
  const Company looking{.running = 1, .looking = 1};
  EXPECT_TRUE(working.lets_run(false));
  EXPECT_FALSE(working.lets_run(true));
  EXPECT_FALSE(looking.lets_run(false));
  EXPECT_TRUE(Company{}.lets_run(true));
}

}  // namespace
}  // namespace weft

#include "dataplane/switch/shortcuts.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(ShortcutTable, FindsEachByTicketAndPortUpToItsLimitAndThenStartsAgain) {
  // Each ticket comes in at two ports, which puts both in one slot.
  const auto nth = [](std::size_t n) {
    return Shortcut{.ticket = mix(n / 2 + 1), .ingress = static_cast<std::uint16_t>(n % 2)};
  };
  Shortcuts table;
  EXPECT_EQ(table.find(0, 0), nullptr);
  do {
    table.clear(4);
    table.add(nth(0));
    const Shortcut* first = table.find(nth(0).ticket, 0);
    while (!table.is_full()) table.add(nth(table.count()));
    ASSERT_EQ(table.find(nth(0).ticket, 0), first);
    for (std::size_t n = 0; n < table.count(); ++n)
      ASSERT_EQ(table.find(nth(n).ticket, nth(n).ingress), &table.all()[n]);
    ASSERT_EQ(table.find(nth(0).ticket, 2), nullptr);
    ASSERT_EQ(table.find(nth(table.count()).ticket, 0), nullptr);
  } while (table.is_worth_clearing());
  EXPECT_EQ(table.count(), 2048);

  int refusals = 1;
  while (!table.is_worth_clearing()) ASSERT_LT(++refusals, 1'000'000);
  EXPECT_GT(refusals, 100 * 2048);
  table.clear(4);
  EXPECT_EQ(table.find(nth(0).ticket, 0), nullptr);
  EXPECT_FALSE(table.is_worth_clearing());
}

}  // namespace
}  // namespace weft

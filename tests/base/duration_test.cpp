#include "base/duration.h"

#include <gtest/gtest.h>

namespace tranche {
namespace {

TEST(Duration, IsReadAsItIsWritten) {
  using namespace std::chrono_literals;
  EXPECT_EQ(parseDuration("1d2h3m4s"), 26h + 3min + 4s);
  EXPECT_EQ(parseDuration("2w"), std::chrono::days(14));
  EXPECT_EQ(parseDuration("90m"), 90min);
  for (const char* text : {"0s", "59s", "1h", "1h30m", "30d", "2d1s"}) {
    EXPECT_EQ(formatDuration(parseDuration(text).value_or(-1s)), text);
  }
  for (const char* text : {"", "1", "h", "-1h", "1.5h", "1m1h", "1h1h", "1 h", "1H", "1234567s"}) {
    EXPECT_FALSE(parseDuration(text)) << text;
  }
}

TEST(Duration, IsRoundedDownForPeople) {
  using namespace std::chrono_literals;
  EXPECT_EQ(roundedDuration(59s), "59s");
  EXPECT_EQ(roundedDuration(119s), "1m59s");
  EXPECT_EQ(roundedDuration(65min + 59s), "1h5m");
  EXPECT_EQ(roundedDuration(51h + 59min), "2d3h");
}

}  // namespace
}  // namespace tranche

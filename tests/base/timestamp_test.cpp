#include "base/timestamp.h"

#include <gtest/gtest.h>

namespace tranche {
namespace {

TEST(Timestamp, RoundsDownToItsUnitAndKeepsLeadingZeros) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::system_clock;  // libc++'s counts microseconds.
  const Clock::time_point time(floor<Clock::duration>(1'709'168'645s + 7'089'999ns));
  EXPECT_EQ(toTimestamp(time + 990ms), "2024-02-29T01:04:05Z");
  EXPECT_EQ(toTimestamp(time, TimeUnit::kMillisecond), "2024-02-29T01:04:05.007Z");
  EXPECT_EQ(toTimestamp(time, TimeUnit::kMicrosecond), "2024-02-29T01:04:05.007089Z");
}

}  // namespace
}  // namespace tranche

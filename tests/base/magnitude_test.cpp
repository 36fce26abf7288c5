#include "base/magnitude.h"

#include <gtest/gtest.h>

namespace tranche {
namespace {

TEST(Magnitude, IsAFiniteDecimalWithNoSign) {
  EXPECT_EQ(parseMagnitude(".5"), 0.5);
  EXPECT_EQ(parseMagnitude("2.5E+1"), 25);
  EXPECT_EQ(parseMagnitude("1e-999"), 0);
  for (const char* text : {"", ".", "+1", "-1", " 1", "1e", "1.2.3", "0x1", "inf", "1e999"}) {
    EXPECT_FALSE(parseMagnitude(text)) << text;
  }
}

}  // namespace
}  // namespace tranche

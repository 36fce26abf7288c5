#include "document/diff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>

#include "document/subsequence.h"
#include "support/files.h"
#include "support/temporary_folder.h"

namespace tranche::document {
namespace {

TEST(Diff, ShowsThreeLinesOfContextAndJoinsHunksThatTouch) {
  EXPECT_EQ(unifiedDiff("f", "a\n", "a\n"), "");
  EXPECT_EQ(unifiedDiff("./d/f", std::nullopt, "a\n"),
            "--- /dev/null\n+++ b/d/f\n@@ -0,0 +1 @@\n+a\n");
  EXPECT_EQ(unifiedDiff("f", "a\n1\n2\n3\n4\n5\n6\nb\n1\n2\n3\n4\n5\n6\n7\nc",
                        "A\n1\n2\n3\n4\n5\n6\n1\n2\n3\n4\n5\n6\n7\nc\n"),
            "--- a/f\n+++ b/f\n@@ -1,11 +1,10 @@\n-a\n+A\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n 1\n 2\n 3\n"
            "@@ -13,4 +12,4 @@\n 5\n 6\n 7\n-c\n\\ No newline at end of file\n+c\n");
}

TEST(Diff, FindsALongestCommonSubsequence) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string_view> a(random() % 14);
    std::vector<std::string_view> b(random() % 14);
    for (auto* list : {&a, &b}) {
      for (auto& element : *list) element = std::string_view("wxyz").substr(random() % 4, 1);
    }
    std::vector longest(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        longest[i + 1][j + 1] =
            a[i] == b[j] ? longest[i][j] + 1 : std::max(longest[i][j + 1], longest[i + 1][j]);
      }
    }
    const std::vector<Match> matches = commonSubsequence(a, b);
    ASSERT_EQ(matches.size(), longest.back().back());
    for (const Match match : matches) ASSERT_EQ(a[match.before], b[match.after]);
  }
}

struct Versions {
  std::optional<std::string> before;
  std::string after;
};

std::map<std::string, Versions> filesToPatch() {
  std::map<std::string, Versions> files;
  for (const std::string name : {"a b.yaml", "tab\t.yaml", "q\"\\.yaml", "new\nline", "é.yaml",
                                 "\xFF.yaml", "-x", "ends ", "\x1B[0m"}) {
    files[name] = {"a\n", "b\n"};
    files["new folder/" + name] = {std::nullopt, "b\r\nc"};
  }
  files["empty"] = {"", "a\n"};
  files["utf16"] = {std::string("\xFF\xFEx\0\n\0y\0\n\0", 10),
                    std::string("\xFF\xFEx\0\n\0z\0\n\0", 10)};
  std::mt19937 random(2);
  const std::vector<std::string> lines{"a", "b", "", "-- a/f", "++ b/f", "@@", "\\ x", "  c: d"};
  for (int file = 0; file < 80; ++file) {
    Versions& versions = files[std::to_string(file)] = {"first\n", "first\n"};
    // The first has so many changes that the search settles for less than the best.
    for (std::size_t left = file == 0 ? 5000 : random() % 60; left > 0; --left) {
      const bool isCrLf = file % 3 == 1 || (file % 3 == 2 && random() % 2 == 0);
      const std::string line = lines[random() % lines.size()] + (isCrLf ? "\r\n" : "\n");
      if (random() % 8 != 0) *versions.before += line;
      if (random() % 8 != 0) versions.after += line;
    }
    if (random() % 3 == 0) *versions.before += "last";
    if (random() % 3 == 0) versions.after += "last";
  }
  return files;
}

TEST(Diff, IsTakenByGitApplyAndPatch) {
  for (const std::string tool : {"git apply --whitespace=nowarn", "patch -s -p1"}) {
    auto files = filesToPatch();
    if (tool.starts_with("patch")) {  // From 2.8 it refuses such names.
      files.erase("new\nline");
      files.erase("new folder/new\nline");
    }
    const test::TemporaryFolder folder;
    std::string diff;
    for (const auto& [name, versions] : files) {
      if (versions.before) folder.write(name, *versions.before);
      diff += unifiedDiff(name, versions.before, versions.after);
    }
    folder.write("diff", diff);
    const std::string command = "cd '" + folder.path() + "' && " + tool + " < diff";
    ASSERT_EQ(std::system(command.c_str()), 0) << tool;
    for (const auto& [name, versions] : files) {
      EXPECT_EQ(test::readFile(folder.path() + "/" + name), versions.after) << tool << ": " << name;
    }
  }
}

}  // namespace
}  // namespace tranche::document

#include "lint/claims/vllm.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/magnitude.h"
#include "base/text.h"

namespace tranche::lint {
namespace {

constexpr std::string_view kFractionFlag = "--gpu-memory-utilization";

/// Any argument may be a shell script, so each is split further, less its quotes and comments.
/// "--flag=value" becomes two words.
std::vector<std::string_view> shellWordsOf(const std::vector<std::string>& arguments) {
  constexpr std::string_view kSeparators = " \t\r\"'\\;&|=";
  std::vector<std::string_view> words;
  for (const std::string& argument : arguments) {
    for (const std::string_view line : split(argument, '\n')) {
      std::size_t start = line.find_first_not_of(kSeparators);
      while (start != std::string_view::npos && line[start] != '#') {
        const std::size_t end = line.find_first_of(kSeparators, start);
        words.push_back(line.substr(start, end - start));
        start = line.find_first_not_of(kSeparators, end);
      }
    }
  }
  return words;
}

std::string_view afterLastSlash(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// The index of the first of the server's own arguments, if the container runs the server.
std::optional<std::size_t> serverArgumentsIn(const api::Container& container,
                                             const std::vector<std::string_view>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool serves = i > 0 && words[i] == "serve" && afterLastSlash(words[i - 1]) == "vllm";
    if (serves || words[i].starts_with("vllm.entrypoints.")) return i + 1;
  }
  const std::string_view name = afterLastSlash(container.image);
  const bool isServerImage = name.substr(0, name.find_first_of(":@")) == "vllm-openai";
  return isServerImage && container.command.empty() ? std::optional<std::size_t>(0) : std::nullopt;
}

/// vLLM takes underscores for dashes.
bool isFractionFlag(std::string_view word) {
  return std::ranges::equal(word, kFractionFlag, {}, [](char c) { return c == '_' ? '-' : c; });
}

std::optional<VllmFraction> statedFraction(std::string_view word) {
  const double value = parseMagnitude(word).value_or(0);
  if (value > 0 && value <= 1) return VllmFraction{value, true};
  return std::nullopt;
}

}  // namespace

std::optional<VllmFraction> vllmFractionOf(const api::Container& container) {
  std::vector<std::string> arguments = container.command;
  arguments.insert(arguments.end(), container.args.begin(), container.args.end());
  const std::vector<std::string_view> words = shellWordsOf(arguments);

  // Programs that wrap vLLM have the flag too, so it counts wherever it is. The last one wins.
  const auto flag = std::find_if(words.rbegin(), words.rend(), isFractionFlag);
  if (flag != words.rend()) {
    return flag == words.rbegin() ? std::nullopt : statedFraction(*flag.base());
  }

  const std::optional<std::size_t> first = serverArgumentsIn(container, words);
  if (!first) return std::nullopt;
  for (std::size_t i = *first; i < words.size(); ++i) {
    // The first argument is the model. Any other variable but a flag's value may hold flags.
    const bool mayHoldFlags =
        i > *first && words[i].starts_with('$') && !words[i - 1].starts_with("--");
    if (mayHoldFlags || words[i] == "$@" || words[i] == "--config") return std::nullopt;
  }
  return VllmFraction();
}

}  // namespace tranche::lint

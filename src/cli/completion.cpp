#include "cli/completion.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "gpu/catalogue.h"

namespace tranche::cli {
namespace {

constexpr std::string_view kBashScript = R"sh(_tranche() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("${line%%$'\t'*}") ;;
    esac
  done < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F _tranche tranche
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef tranche
_tranche() {
  local -a lines
  lines=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $lines[-1] == :0 ]]; then
    compset -P '--*='
    _files
  else
    lines=("${(@)lines[1,-2]/$'\t'/:}")
    _describe tranche lines
  fi
}
if [[ $funcstack[1] == _tranche ]]; then _tranche "$@"; else compdef _tranche tranche; fi
)sh";

constexpr std::string_view kFishScript = R"sh(function __tranche_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -e words[1]
    set -l lines (tranche __complete $words "$current" 2>/dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v ':*' -- $lines
    end
end
complete -c tranche -f -a '(__tranche_complete)'
)sh";

/// The candidates that start with what has been typed.
class Completions {
 public:
  /// `kept` goes before each candidate: the "--output=" of "--output=js".
  Completions(std::string typed, std::string kept)
      : typed_(std::move(typed)), kept_(std::move(kept)) {}

  void add(std::string_view word, std::string_view description = {}) {
    if (!word.starts_with(typed_)) return;
    lines_ += fmt::format("{}{}{}{}\n", kept_, word, description.empty() ? "" : "\t", description);
  }

  void addValuesOf(const OptionSyntax& option) {
    const std::string_view value = option.value;
    files_ = value.starts_with("PATH");
    if (value.find('|') != std::string_view::npos) {
      for (const std::string_view choice : split(value, '|')) {
        add(choice.ends_with("=KEY") ? choice.substr(0, choice.find('=') + 1) : choice);
      }
    } else if (value.starts_with("CODE")) {
      for (const FindingCodeInfo& code : findingCodes()) add(code.name, code.summary);
    } else if (value.starts_with("SPEC")) {
      addModels();
    }
  }

  std::string text() const { return lines_ + (files_ ? ":0\n" : ":4\n"); }

 private:
  void addModels() {
    const auto catalogue = gpu::Catalogue::builtIn();
    if (!catalogue) return;
    for (const gpu::Model& model : catalogue->models()) add(model.name, model.product.name);
  }

  std::string typed_;
  std::string kept_;
  std::string lines_;
  bool files_ = false;
};

const OptionSyntax* optionWithValue(const CommandSyntax& command, std::string_view name) {
  const auto found = std::ranges::find_if(command.options, [&](const OptionSyntax& option) {
    return !option.value.empty() && std::ranges::count(option.names, name) > 0;
  });
  return found == command.options.end() ? nullptr : &*found;
}

}  // namespace

std::string complete(std::span<const CommandSyntax> commands, std::vector<std::string> words) {
  // bash makes three words of "--output=json".
  if (words.empty() || words.back() == "=") words.emplace_back();
  std::erase(words, "=");
  std::string typed = std::move(words.back());
  words.pop_back();
  std::string kept;
  if (const auto equals = typed.find('='); typed.starts_with("--") && equals != std::string::npos) {
    words.push_back(typed.substr(0, equals));
    kept = words.back() + "=";
    typed.erase(0, equals + 1);
  }

  Completions completions(typed, kept);
  const auto command =
      std::ranges::find(commands, words.empty() ? "" : words.front(), &CommandSyntax::name);
  if (command == commands.end()) return completions.text();

  if (const auto* option = optionWithValue(*command, words.empty() ? "" : words.back())) {
    completions.addValuesOf(*option);
  } else if (words.empty() && !typed.starts_with('-')) {
    for (const CommandSyntax& each : commands) {
      if (!each.name.empty()) completions.add(each.name, each.description);
    }
  } else {
    for (const OptionSyntax& each : command->options) {
      if (each.names.empty()) completions.addValuesOf(each);
      if (!typed.starts_with('-')) continue;
      for (const std::string& name : each.names) completions.add(name, each.description);
    }
  }
  return completions.text();
}

std::string_view completionScript(std::string_view shell) {
  if (shell == "zsh") return kZshScript;
  return shell == "fish" ? kFishScript : kBashScript;
}

}  // namespace tranche::cli

# shellcheck shell=bash
# ./dev lint and ./dev format.

# Lists the project's files below the given paths whose names match a pattern.
files() { # pattern [path...]
  git ls-files --cached --others --exclude-standard -- "${@:2}" | { grep -E "$1" || true; } |
    while read -r file; do [[ ! -f $file ]] || echo "$file"; done
}

# Lists the translation units of the lint build that include a source below the given paths.
translation_units() { # path...
  local patterns=() path
  for path in "${@:-}"; do patterns+=(-e "$ROOT/$path"); done
  sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json | sort -u |
    while read -r unit; do
      if grep -qF "${patterns[@]}" "$unit" - <<<"${unit#"$ROOT/build/"}"; then echo "$unit"; fi
    done
}

lint_cpp() { # path...
  files '\.(h|cpp)$' "$@" | xargs -r clang-format --dry-run --Werror
  compile lint generated >/dev/null
  translation_units "$@" |
    xargs -r -n 1 -P "$JOBS" clang-tidy -p build/lint --quiet --config-file=.clang-tidy \
      --extra-arg=-fno-caret-diagnostics
}

lint_python() { # path...
  files '\.py$' "$@" | xargs -r ruff check --quiet
  files '\.py$' "$@" | { grep -v '^tests/' || true; } | xargs -r mypy --strict --no-error-summary
}

lint_chart() { # path...
  [[ $(files '^deploy/' "$@") ]] || return 0
  offer_kubernetes
  PATH=$PATH${K8S_BIN:+:$K8S_BIN}
  need_program helm kubernetes-helm
  helm lint --quiet --strict --kube-version "$KUBERNETES_VERSION" deploy/chart
  helm lint --quiet --strict --kube-version "$KUBERNETES_VERSION" deploy/chart --set simulate.gpus=l4
}

lint_workflows() { # path...
  local workflows
  workflows=$(files '^\.github/workflows/' "$@")
  [[ $workflows ]] || return 0
  need_program actionlint actionlint
  xargs actionlint <<<"$workflows"
}

dev_lint() {
  need_packages cli build test lint
  need_program ruff ruff
  cd "$ROOT" || exit
  files '(^dev|^\.ci/run|\.sh)$' "$@" | xargs -r shellcheck -x
  lint_python "$@"
  lint_chart "$@"
  lint_workflows "$@"
  lint_cpp "$@"
  echo "lint: clean"
}

dev_format() {
  need_packages lint
  cd "$ROOT" || exit
  files '\.(h|cpp)$' | xargs -r clang-format -i
}

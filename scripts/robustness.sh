# shellcheck shell=bash
# ./dev fuzz and ./dev sanitize. See docs/develop/testing.md#longer-runs.

# The suites of the daemons and of what they are made of.
THREADED_SUITES=(daemon cluster controller node kubelet mps nvml
  claims cluster_server controller_server node_daemon)

dev_sanitize() { # asan|tsan [folder...]
  local preset=${1:-} folders=("${@:2}") reports status=0
  [[ $preset == [at]san ]] || die "Usage: ./dev sanitize asan|tsan [FOLDER...]"
  [[ $preset == asan || $# -gt 1 ]] || folders=("${THREADED_SUITES[@]}")
  need_packages sanitizers
  reports=$ROOT/build/$preset/reports
  rm -rf "$reports"
  install -dm1777 "$reports"
  build_tests "$preset" "${folders[@]}"
  run_tests "$preset" "${folders[@]}" || status=$?
  if [[ $(ls "$reports") ]]; then
    tail -v -n +1 "$reports"/* >&2
    echo "The sanitizers left these reports in $reports." >&2
    return 1
  fi
  return "$status"
}

fuzz_one() { # target
  local work=$ROOT/build/fuzz/work/$1 TIMEFORMAT='%0R s, %0U s of user and %0S s of system time'
  local status=0
  mkdir -p "$work/corpus"
  # The entropic schedule would take half of the time, with programs of this size.
  { time "$ROOT/build/fuzz/bin/fuzz-$1" -max_total_time="${FUZZ_SECONDS:-600}" -max_len=2048 \
    -timeout=60 -entropic=0 -print_final_stats=1 -artifact_prefix="$work/" \
    -dict="$ROOT/tests/fuzz/dictionaries/$1.dict" "$work/corpus" "$ROOT/tests/fuzz/seeds/$1"; } \
    &>"$work/log" || status=1
  ((status == 0)) || tail -n 60 "$work/log" >&2
  echo "$1: $(sed -n 's/^stat::number_of_executed_units: *//p' "$work/log") inputs in" \
    "$(tail -n 1 "$work/log")"
  return "$status"
}

dev_fuzz() { # target...
  local all name
  mapfile -t all < <(ls "$ROOT/tests/fuzz/seeds")
  (($#)) || set -- "${all[@]}"
  for name; do
    [[ " ${all[*]} " == *" $name "* ]] || die "No fuzz target is called '$name'. There are: ${all[*]}."
  done
  need_packages cli build test sanitizers
  compile fuzz "${@/#/fuzz-}" >&2
  export ROOT
  export -f fuzz_one
  # shellcheck disable=SC2016 # The inner shell expands it.
  printf '%s\n' "$@" | xargs -n 1 -P "$JOBS" bash -c 'fuzz_one "$1"' - || return 1
}

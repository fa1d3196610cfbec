# Sourced by ./dev: builds the tests with a sanitizer, and runs them.

# sanitize address|thread [CTEST ARG...]
sanitize() {
  local kind=${1:-} targets=(all) suites=()
  case $kind in
    address) ;;
    thread) targets=(threaded_tests) suites=(--label-regex threaded) ;;
    *) refuse "name a sanitizer, as in ./dev sanitize address or ./dev sanitize thread" ;;
  esac
  shift
  local folder=build-$kind status=0
  [[ $kind == thread ]] || ensure_test_tools
  configure "$kind" "$folder"
  build_in "$folder" "${targets[@]}"

  # Many tests expect the program to fail, or kill it, so its exit status could hide a report. Each goes to a file.
  # UBSan and the standard library's assertions write only to stderr, and then abort, which ASan reports in turn.
  local reports=$PWD/$folder/reports
  local common="log_path='$reports/$kind':suppressions='$PWD/tests/support/$kind.supp'"
  rm -rf "$reports"
  mkdir "$reports"
  export ASAN_OPTIONS="$common:handle_abort=1:detect_stack_use_after_return=1"
  export UBSAN_OPTIONS="log_path='$reports/$kind':abort_on_error=1:print_stacktrace=1"
  export TSAN_OPTIONS="$common:second_deadlock_stack=1"
  run_tests "$folder" "${suites[@]}" "$@" || status=$?
  [[ -n $(ls "$reports") ]] || return $status
  head -n 60 "$reports"/*
  echo "dev: the sanitizer found faults; the full reports are in $folder/reports" >&2
  return 1
}

# Builds with meson, and runs what was built. Source it after common.sh.
# shellcheck shell=bash

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1:${UBSAN_OPTIONS:-}
export TSAN_OPTIONS=halt_on_error=1:${TSAN_OPTIONS:-}
export ASAN_OPTIONS=detect_stack_use_after_return=1:${ASAN_OPTIONS:-}

# configure NAME [MESON_OPTION]...
# Sets a build up for $CXX in $WEFT_BUILD_DIR/NAME. In CI, warnings are errors.
configure() {
  local directory=$WEFT_BUILD_DIR/$1
  # Line tables are enough for a stack trace, and much quicker to make than full debug information.
  local options=(-Ddebug=false "-Dcpp_args=-g1 ${CXXFLAGS:-}" "${@:2}")
  [[ -z ${CI:-} ]] || options+=(-Dwerror=true)
  [[ ! -e $directory/build.ninja ]] || options+=(--reconfigure)
  meson setup "$directory" "${options[@]}"
}

# build NAME [TARGET]...
build() { ninja -C "$WEFT_BUILD_DIR/$1" -j "$WEFT_JOBS" "${@:2}"; }

# Containers commonly do. Where io_uring_setup is allowed, it fails here with EFAULT.
refuses_io_uring() {
  python3 -c 'import ctypes, errno, sys
ctypes.CDLL(None, use_errno=True).syscall(425, 0, None)
sys.exit(ctypes.get_errno() not in (errno.EPERM, errno.ENOSYS))'
}

# run_tests NAME [MESON_TEST_OPTION]...
# Runs tests that have been built. Each set of conditions has a log of its own.
run_tests() {
  local directory=$WEFT_BUILD_DIR/$1 options=("${@:2}") status=0
  local log=testlog${WEFT_TEST_CONDITIONS:+-$WEFT_TEST_CONDITIONS}
  rm -f "$directory/meson-logs/$log.json"
  if refuses_io_uring; then
    echo 'This system refuses io_uring, so only epoll is tested. In CI that is a failure.' >&2
    options+=(--no-suite=io_uring)
    [[ -z ${CI:-} ]] || status=1
  fi
  meson test -C "$directory" --no-rebuild --print-errorlogs --logbase "$log" "${options[@]}" ||
    status=1
  python3 scripts/count_tests.py "$directory/meson-logs/$log.json" || status=1
  return $status
}

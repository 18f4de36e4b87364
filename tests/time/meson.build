suites += {
  'time': files(
    'interval_test.cpp',
    'poll_backoff_test.cpp',
    'sleep_test.cpp',
    'timeout_test.cpp',
  ),
}

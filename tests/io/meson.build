suites += {
  'io': files(
    'buffered_test.cpp',
    'cancel_test.cpp',
    'signal_set_test.cpp',
    'stream_test.cpp',
  ),
}

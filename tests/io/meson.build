suites += {
  'io': files(
    'batch_test.cpp',
    'buffered_test.cpp',
    'cancel_test.cpp',
    'file_test.cpp',
    'pipe_test.cpp',
    'process_test.cpp',
    'signal_set_test.cpp',
    'stream_test.cpp',
    'wakeup_test.cpp',
  ),
}

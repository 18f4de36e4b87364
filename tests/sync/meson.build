suites += {
  'sync': files(
    'batch_test.cpp',
    'broadcast_test.cpp',
    'channel_test.cpp',
    'locks_test.cpp',
    'outlet_test.cpp',
    'random_programs_test.cpp',
    'select_test.cpp',
    'semaphore_test.cpp',
    'signals_test.cpp',
    'waits_test.cpp',
  ),
}

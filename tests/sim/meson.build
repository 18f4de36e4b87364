suites += {
  'sim': files(
    'faults_test.cpp',
    'random_programs_test.cpp',
    'redis_test.cpp',
    'scaling_test.cpp',
    'simulate_test.cpp',
    'sockets_test.cpp',
  ),
}

if get_option('samples')
  test(
    'sim-sample',
    find_program('python3'),
    args: [files('sample_test.py'), sample_programs['retry_bug']],
    suite: 'sim',
    timeout: 600,
  )
endif

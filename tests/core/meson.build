suites += {
  'core': files(
    'attempt_test.cpp',
    'blocking_test.cpp',
    'compiler_test.cpp',
    'executor_test.cpp',
    'finally_test.cpp',
    'for_each_test.cpp',
    'foreign_test.cpp',
    'generator_test.cpp',
    'group_test.cpp',
    'nursery_test.cpp',
    'park_test.cpp',
    'race_test.cpp',
    'result_test.cpp',
    'run_on_test.cpp',
    'scope_test.cpp',
    'shield_test.cpp',
    'spawn_test.cpp',
    'stop_token_test.cpp',
    'task_local_test.cpp',
    'task_test.cpp',
    'when_all_test.cpp',
    'work_test.cpp',
    'yield_test.cpp',
  ),
  'allocation': files('allocation_test.cpp'),
}

if get_option('samples')
  test(
    'core-samples',
    find_program('python3'),
    args: [files('samples_test.py'), sample_programs['checksum'], sample_programs['callback']],
    suite: 'core',
    timeout: 300,
  )
endif

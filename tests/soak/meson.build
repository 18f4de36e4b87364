soak = executable(
  'soak',
  'main.cpp',
  objects: test_support.extract_objects(test_basics),
  include_directories: test_include,
  dependencies: weft_compiled_dep,
)

foreach backend : ['io_uring', 'epoll']
  test(
    'soak-' + backend,
    soak,
    args: '3',
    env: {'WEFT_BACKEND': backend},
    suite: ['soak', backend, 'runtime'],
    is_parallel: false,
    timeout: 600,
  )
endforeach

test(
  'soak-faults',
  find_program('python3'),
  args: [files('faults_test.py'), soak],
  suite: 'soak',
  timeout: 600,
)

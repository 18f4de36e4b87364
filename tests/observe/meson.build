suites += {
  'observe': files(
    'dump_test.cpp',
    'report_test.cpp',
    'stats_test.cpp',
  ),
}

if get_option('samples')
  core_subject = executable(
    'core_subject',
    'core_subject.cpp',
    dependencies: weft_compiled_dep,
    build_by_default: false,
  )
  # A sanitizer's core file would hold terabytes of shadow memory.
  has_core = get_option('b_sanitize') == 'none' and get_option('debug')
  test(
    'observe-tools',
    find_program('python3'),
    args: [files('tools_test.py'), sample_programs['diagnose'], core_subject],
    env: has_core ? {} : {'WEFT_NO_CORE': '1'},
    suite: 'observe',
    is_parallel: false,
    timeout: 300,
  )
endif

# The script compiles the checks itself, whatever the build's options, so one build is enough.
if get_option('optimization') == '0' and get_option('b_sanitize') == 'none'
  test(
    'model',
    find_program('python3'),
    args: [files('run.py'), '--compiler', ' '.join(cpp.cmd_array())],
    suite: 'model',
    is_parallel: false,
    timeout: 600,
  )
endif

suites += {
  'net': files(
    'serve_test.cpp',
    'socket_test.cpp',
  ),
}

if get_option('samples')
  foreach backend : ['io_uring', 'epoll']
    test(
      'echo-sample-' + backend,
      find_program('python3'),
      args: [files('echo_sample_test.py'), sample_programs['echo']],
      env: {'WEFT_BACKEND': backend},
      suite: ['net', backend],
      is_parallel: false,
      timeout: 300,
    )
  endforeach
endif

if openssl.found()
  suites += {'tls': files('tls_test.cpp')}
endif

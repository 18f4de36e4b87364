# Each runs a sample against real clients, and starts whatever servers it needs by itself.
foreach name : ['redis', 'chat', 'proxy', 'http', 'priorities']
  if name not in sample_programs
    continue
  endif
  foreach backend : ['io_uring', 'epoll']
    test(
      name + '-sample-' + backend,
      find_program('python3'),
      args: ['-B', files(name + '_test.py'), sample_programs[name]],
      env: {'WEFT_BACKEND': backend},
      suite: ['samples', backend],
      is_parallel: false,
      timeout: 300,
    )
  endforeach
endforeach

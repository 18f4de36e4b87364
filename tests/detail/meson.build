suites += {
  'detail': files(
    'budget_test.cpp',
    'frame_cache_test.cpp',
    'heap_test.cpp',
    'idling_test.cpp',
    'list_test.cpp',
    'present_test.cpp',
    'reactor_test.cpp',
    'rescue_test.cpp',
    'ring_buffer_test.cpp',
    'run_queue_test.cpp',
    'stealing_test.cpp',
    'timer_wheel_test.cpp',
    'topology_test.cpp',
  ),
}

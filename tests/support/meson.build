# What a program needs even if Catch does not run it.
test_basics = files('conditions.cpp', 'helpers.cpp')

test_support = static_library(
  'test_support',
  'child.cpp',
  'listener.cpp',
  'main.cpp',
  'watchdog.cpp',
  test_basics,
  include_directories: [test_include, weft_include],
  dependencies: catch2,
  override_options: ['optimization=0'],
)
test_support_dep = declare_dependency(
  include_directories: test_include,
  link_whole: test_support,
  dependencies: catch2,
)

suites += {'support': files('support_test.cpp')}

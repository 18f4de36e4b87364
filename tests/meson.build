catch2 = dependency('catch2', version: '>=2.13', include_type: 'system')
test_include = include_directories('.')

# Each directory adds its name and its files.
suites = {}
subdir('support')
subdir('detail')
subdir('core')
subdir('time')
subdir('sync')
subdir('io')
subdir('net')
subdir('observe')
subdir('sim')

# A suite is one translation unit: its files would each instantiate much the same templates.
units = {}
test_files = []
foreach name, sources : suites
  if sources.length() > 0
    unit = custom_target(
      input: sources,
      output: name + '_tests.cpp',
      command: [find_program('python3'), files('../scripts/batch.py'), '@OUTPUT@', '@INPUT@'],
    )
    units += {name: unit}
    test_files += unit
  endif
endforeach

# Meson precompiles a header once per target, so one target compiles every suite and each executable
# takes its own object from it.
test_requires = [weft_compiled_dep, test_support_dep, openssl]
test_objects = static_library(
  'test_objects',
  test_files,
  cpp_pch: 'support/pch/tests.hpp',
  # GCC takes an included test for a header, and warns of its local types in coroutine frames.
  cpp_args: cpp.get_supported_arguments('-fpch-instantiate-templates', '-Wno-subobject-linkage'),
  dependencies: test_requires,
  build_by_default: false,
)

# An emulator cannot run the cases tagged [native]. Any filter would bring the hidden ones in.
case_filter = meson.is_cross_build() ? ['~[native]~[.]'] : []

foreach name, unit : units
  program = executable(
    name + '_tests',
    objects: test_objects.extract_objects(unit),
    dependencies: test_requires,
    link_language: 'cpp',
  )
  # One at a time, because tests of stealing and latency need the cores to themselves.
  foreach backend : ['io_uring', 'epoll']
    test(
      name + '-' + backend,
      program,
      args: case_filter,
      env: {'WEFT_BACKEND': backend},
      suite: [name, backend, 'runtime'],
      is_parallel: false,
      timeout: 600,
    )
  endforeach
endforeach

subdir('plugin')
subdir('soak')
subdir('model')
if get_option('samples')
  subdir('samples')
endif

test('layout', find_program('python3'), args: files('layout_test.py'), suite: 'layout', timeout: 300)

# It builds with flags of its own, so a sanitizer's build would only repeat it.
if get_option('b_sanitize') == 'none'
  test(
    'compiler',
    find_program('python3'),
    args: [files('compiler_test.py'), cpp.cmd_array()],
    suite: 'compiler',
    timeout: 900,
  )
endif

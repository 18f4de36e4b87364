project(
  'weft',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=debugoptimized',
    'cpp_std=c++20',
    'default_library=static',
    'warning_level=3',
  ],
)

add_project_arguments('-Wshadow', '-Wconversion', language: 'cpp')
if get_option('b_sanitize').contains('undefined')
  # This check needs a descriptor of its own, and gives false reports where a test has used all.
  add_project_arguments('-fno-sanitize=vptr', language: 'cpp')
endif

cpp = meson.get_compiler('cpp')
weft_include = include_directories('include')
weft_requires = [
  dependency('liburing', version: '>=2.3', include_type: 'system'),
  dependency('fmt', version: '>=9', include_type: 'system'),
  dependency('threads'),
]
openssl = dependency('openssl', version: '>=3', required: get_option('tls'), include_type: 'system')

weft_dep = declare_dependency(include_directories: weft_include, dependencies: weft_requires)
meson.override_dependency('weft', weft_dep)
install_subdir('include/weft', install_dir: get_option('includedir'))

subdir('lib')

if not meson.is_subproject()
  if get_option('samples')
    subdir('samples')
  endif
  if get_option('tests')
    subdir('tests')
  endif
endif

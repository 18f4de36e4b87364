# The compiled form, and the files by which pkg-config and CMake find either form.

compiled_requires = weft_requires
compiled_args = []
compiled_modules = ['liburing>=2.3']
if openssl.found() and import('fs').exists('../include/weft/tls.hpp')
  compiled_requires += openssl
  compiled_args += '-DWEFT_WITH_TLS'
  compiled_modules += 'openssl>=3'
endif

weft_library = library(
  'weft',
  'weft.cpp',
  cpp_args: compiled_args,
  include_directories: weft_include,
  dependencies: compiled_requires,
  install: true,
)
weft_compiled_dep = declare_dependency(
  compile_args: '-DWEFT_COMPILED',
  include_directories: weft_include,
  link_with: weft_library,
  dependencies: compiled_requires,
)
meson.override_dependency('weft-compiled', weft_compiled_dep)

install_data('weft-gdb.py', install_dir: get_option('datadir') / 'weft')

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'weft',
  description: 'A C++20 coroutine runtime (header-only)',
  libraries: weft_requires,
)
pkgconfig.generate(
  name: 'weft-compiled',
  description: 'A C++20 coroutine runtime (compiled)',
  libraries: [weft_library, compiled_requires],
  extra_cflags: '-DWEFT_COMPILED',
)

# Paths in the CMake package are relative to it, so that an installed tree can be moved.
libdir_to_prefix = '.'
foreach component : get_option('libdir').split('/')
  libdir_to_prefix = libdir_to_prefix / '..'
endforeach
cmake_values = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': libdir_to_prefix / get_option('includedir'),
  'LIBRARY': get_option('default_library') == 'static' ? 'libweft.a' : 'libweft.so',
  'COMPILED_MODULES': ' '.join(compiled_modules),
}
foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake/weft',
  )
endforeach

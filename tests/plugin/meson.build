test(
  'plugin',
  executable('plugin_host', 'host.cpp', dependencies: [weft_compiled_dep, dependency('dl')]),
  args: shared_module('plugin', 'plugin.cpp', dependencies: weft_dep),
  suite: 'plugin',
)

# One program for each name, from <name>.cpp.
samples = [
  'demo',
  'echo',
  'diagnose',
  'callback',
  'checksum',
  'redis',
]

sample_programs = {}
foreach name : samples
  program = executable(name, name + '.cpp', dependencies: [weft_compiled_dep, openssl])
  sample_programs += {name: program}
endforeach

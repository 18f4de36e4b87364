# One program for each name, from <name>.cpp.
samples = [
  'demo',
  'echo',
  'diagnose',
  'callback',
  'checksum',
  'retry_bug',
  'redis',
  'chat',
  'priorities',
]

sample_programs = {}
foreach name : samples
  program = executable(name, name + '.cpp', dependencies: [weft_compiled_dep, openssl])
  sample_programs += {name: program}
endforeach

# These two need more than Weft does, and are left out where that is missing.
if openssl.found()
  sample_programs += {
    'proxy': executable('proxy', 'proxy.cpp', dependencies: [weft_compiled_dep, openssl]),
  }
endif
if cpp.has_header('boost/beast/http/basic_parser.hpp')
  sample_programs += {
    'http': executable('http', 'http.cpp', 'http/request_parser.cpp', dependencies: weft_compiled_dep),
  }
endif

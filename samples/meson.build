# One program for each name, from <name>.cpp.
samples = [
]

foreach name : samples
  executable(name, name + '.cpp', dependencies: [weft_compiled_dep, openssl])
endforeach

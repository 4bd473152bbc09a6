# conda-forge supplies the compilers in its own builds. glibc 2.28 is the oldest that mextop supports.
c_compiler: [gcc]
c_compiler_version: ["14"]
cxx_compiler: [gxx]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]

# scripts/package --conda builds this recipe with rattler-build.
context:
  version: "0.2.0"

package:
  name: mextop
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not (linux and x86_64)
  script:
    - cmake -S . -B build -G Ninja ${CMAKE_ARGS}
    - cmake --build build --parallel ${CPU_COUNT}
    - cmake --install build --strip
  dynamic_linking:
    overlinking_behavior: error
    # The GPU agent is loaded into hosts, so it must not lead them to this environment's libraries.
    binary_relocation:
      - bin/mextop

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - elfutils
    - jansson
    - libcapstone
    - libsqlite
    - libunwind
    - libvterm
    - ncurses
    - zlib
    # The pkg-config files of elfutils ask for these.
    - bzip2
    - liblzma-devel
    - zstd
  run:
    # mextop uses nothing newer, and asking for the newest SQLite would keep Octave out of the environment.
    - libsqlite >=3.26,<4
  ignore_run_exports:
    from_package:
      - bzip2
      - liblzma-devel
      - libsqlite
      - zstd

tests:
  - package_contents:
      bin:
        - mextop
      files:
        - lib/mextop/mextop-gpu.so
        - share/man/man1/mextop.1
  - script:
      - mextop --version | grep -x "mextop ${{ version }}"
      - mextop doctor
      - mextop -o run.json -- python -c "import numpy; [numpy.hypot(numpy.ones(100000), 2) for _ in range(60)]"
      - jq -e '.entries[] | select(.name == "hypot") | .calls == 60' run.json
    requirements:
      run:
        - jq
        - numpy
        - python

about:
  summary: Live profiler for the native code inside MATLAB, Octave, R and Python
  description: |
    mextop shows which MEX files, .oct functions, R routines and Python extensions a script calls, how long the calls
    take, and which lines of C, C++ or Fortran take that time. It needs no rebuild, no change to the script and no root.
  license: MIT
  license_file: LICENSE

cmake_minimum_required(VERSION 3.16)
project(mextop VERSION 0.2.0 LANGUAGES C ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "mextop runs on Linux x86-64 only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(MEXTOP_TESTS "Build the tests and benchmarks; they need cmocka and pytest" OFF)
option(MEXTOP_WERROR "Treat warnings as errors" OFF)
option(MEXTOP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MEXTOP_FUZZ "Build the fuzzers; they need clang, and MEXTOP_SANITIZE" OFF)
option(MEXTOP_BUNDLE "Install the libraries that mextop needs with it, all but glibc" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw>=0.176 libelf)
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind-ptrace libunwind-generic)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone>=4)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(VTERM REQUIRED IMPORTED_TARGET vterm)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.10)

add_library(warnings INTERFACE)
target_include_directories(warnings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(warnings INTERFACE _GNU_SOURCE)
target_compile_options(warnings INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla>
  $<$<BOOL:${MEXTOP_WERROR}>:-Werror>)

# These flags are for mextop's own processes. What runs inside a host is never sanitized.
add_library(checks INTERFACE)
target_link_libraries(checks INTERFACE warnings)
if(MEXTOP_SANITIZE)
  target_compile_options(checks INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(checks INTERFACE -fsanitize=address,undefined)
endif()
if(MEXTOP_FUZZ)
  # Clang objects to adding 0 to a null pointer, as every loop over an empty array does.
  target_compile_options(checks INTERFACE -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  target_link_options(checks INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Each room is a top-level folder that becomes a static library. It links only to the rooms and libraries given here.
function(add_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${room}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${room} STATIC ${sources})
  target_link_libraries(${room} PUBLIC checks ${ARGN})
endfunction()

add_room(base)
add_room(symbols base PkgConfig::ELFUTILS PkgConfig::CAPSTONE stdc++)
add_room(profile symbols m)
add_room(recording profile PkgConfig::SQLITE Threads::Threads)
add_room(tracer symbols PkgConfig::UNWIND Threads::Threads)
add_room(collect profile tracer ${CMAKE_DL_LIBS})
add_room(ui collect recording PkgConfig::NCURSES PkgConfig::VTERM PkgConfig::JANSSON PkgConfig::ZLIB util)

# Call this for each source file that uses base/embed.h, with the files that it embeds.
function(embed source)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${ARGN}" COMPILE_DEFINITIONS PROJECT_FOLDER="${PROJECT_SOURCE_DIR}" COMPILE_OPTIONS -fno-lto)
endfunction()

embed(recording/recorder.c recording/schema.sql)
embed(ui/export/html.c ui/export/page.html ui/export/page.css ui/export/page.js)

# The agents run inside a host, and are embedded in mextop. They ignore the user's flags, which might break them.
file(GLOB_RECURSE agent_headers CONFIGURE_DEPENDS inject/*.h wire/*.h base/*.h)
function(add_agent name macro)
  cmake_parse_arguments(PARSE_ARGV 2 agent "" "" "SOURCES;FLAGS")
  file(GLOB sources CONFIGURE_DEPENDS ${agent_SOURCES} inject/loaded.c)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${library} DEPENDS ${sources} ${agent_headers} VERBATIM
    COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -O2 -Wall -Wextra -Wshadow $<IF:$<BOOL:${MEXTOP_WERROR}>,-Werror,-Wno-error>
      -I${PROJECT_SOURCE_DIR} -D_GNU_SOURCE -fvisibility=hidden -fPIC -shared -fasynchronous-unwind-tables
      -Wl,-z,defs,-z,now,-z,nodelete,-z,noexecstack,-z,max-page-size=4096,--build-id,--eh-frame-hdr
      ${sources} ${agent_FLAGS} -o ${library}
    COMMAND ${CMAKE_COMMAND} -Dlibrary=${library} -P ${PROJECT_SOURCE_DIR}/cmake/RemoveRpath.cmake)
  set_property(SOURCE inject/images.S APPEND PROPERTY OBJECT_DEPENDS ${library})
  set_property(SOURCE inject/images.S APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${library}")
endfunction()

# These two agents need nothing from the host, not even libc, and leave the vector registers alone.
set(freestanding -ffreestanding -nostdlib -mgeneral-regs-only -fno-stack-protector -s)
set(call_agent inject/calls/*.c inject/arch/call_wrapper.S inject/arch/freestanding.S)
add_agent(mextop-agent.so AGENT_FILE SOURCES ${call_agent} FLAGS ${freestanding} -DAGENT_IS_PLAIN)
# Clang would need a linker plug-in for link-time optimisation.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(whole_program -flto -flto-partition=one)
endif()
add_agent(mextop-full-agent.so FULL_AGENT_FILE
  SOURCES ${call_agent} inject/full_agent.c inject/arch/heap_handler.S inject/heap/*.c inject/check/*.c
    inject/callers/*.c inject/hosts/*.c
  FLAGS ${freestanding} ${whole_program} -Wl,-Bsymbolic ${ELFUTILS_CFLAGS})
add_agent(mextop-gpu.so GPU_AGENT_FILE SOURCES inject/gpu/*.c FLAGS -pthread -ldl)
target_sources(tracer PRIVATE inject/arch/stub.S inject/images.S)

add_executable(mextop ui/cli/main.c)
target_compile_definitions(mextop PRIVATE MEXTOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(mextop PRIVATE ui)
target_link_options(mextop PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/cmake/exports.list)

include(cmake/Packaging.cmake)

if(MEXTOP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MEXTOP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

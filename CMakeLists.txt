cmake_minimum_required(VERSION 3.16)
project(mextop VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "mextop runs on Linux x86-64 only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(MEXTOP_TESTS "Build the tests and benchmarks; they need cmocka and pytest" OFF)
option(MEXTOP_WERROR "Treat warnings as errors" OFF)
option(MEXTOP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(VTERM REQUIRED IMPORTED_TARGET vterm)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.36)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(warnings INTERFACE)
target_include_directories(warnings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(warnings INTERFACE _GNU_SOURCE)
target_compile_options(warnings INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla>
  $<$<BOOL:${MEXTOP_WERROR}>:-Werror>)

# For mextop's own processes. What runs inside a host is never sanitized.
add_library(checks INTERFACE)
target_link_libraries(checks INTERFACE warnings)
if(MEXTOP_SANITIZE)
  target_compile_options(checks INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(checks INTERFACE -fsanitize=address,undefined)
endif()

# A room is a folder, and may use only the rooms and libraries that it is given here.
function(add_room room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${room}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${room} STATIC ${sources})
  target_link_libraries(${room} PUBLIC checks ${ARGN})
endfunction()

add_room(base)
add_room(symbols base PkgConfig::ELFUTILS PkgConfig::CAPSTONE stdc++)
add_room(profile symbols m)
add_room(recording profile PkgConfig::SQLITE)
add_room(tracer symbols PkgConfig::UNWIND Threads::Threads)
add_room(ui recording tracer PkgConfig::NCURSES PkgConfig::VTERM PkgConfig::JANSSON PkgConfig::ZLIB util
  ${CMAKE_DL_LIBS})

# For the source files that use base/embed.h.
function(embed source)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${ARGN}" COMPILE_DEFINITIONS PROJECT_FOLDER="${PROJECT_SOURCE_DIR}" COMPILE_OPTIONS -fno-lto)
endfunction()

embed(recording/recorder.c recording/schema.sql)
embed(ui/export/html.c ui/export/page.html ui/export/page.css ui/export/page.js)

# The call agent needs nothing from the host, not even libc, and leaves the vector registers alone.
# The user's flags are kept from it, since they might break either. It travels inside mextop.
set(agent ${CMAKE_CURRENT_BINARY_DIR}/mextop-agent.so)
set(agent_sources ${PROJECT_SOURCE_DIR}/inject/agent.c ${PROJECT_SOURCE_DIR}/inject/agent_wrapper.S)
file(GLOB agent_headers CONFIGURE_DEPENDS inject/*.h base/latency.h)
add_custom_command(OUTPUT ${agent} DEPENDS ${agent_sources} ${agent_headers} VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -O2 -Wall -Wextra -Wshadow $<IF:$<BOOL:${MEXTOP_WERROR}>,-Werror,-Wno-error>
    -I${PROJECT_SOURCE_DIR} -ffreestanding -mgeneral-regs-only -fno-stack-protector -fasynchronous-unwind-tables
    -fvisibility=hidden -fPIC -shared -nostdlib -s -Wl,-z,defs,-z,noexecstack,--build-id,--eh-frame-hdr
    ${agent_sources} -o ${agent})

# The GPU agent needs only libc. The driver wants a file, so it is also installed.
set(gpu_agent ${CMAKE_CURRENT_BINARY_DIR}/mextop-gpu.so)
file(GLOB gpu_sources CONFIGURE_DEPENDS inject/gpu/*.c)
add_custom_command(OUTPUT ${gpu_agent} DEPENDS ${gpu_sources} ${agent_headers} inject/gpu/agent.h VERBATIM
  COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -O2 -Wall -Wextra -Wshadow $<IF:$<BOOL:${MEXTOP_WERROR}>,-Werror,-Wno-error>
    -I${PROJECT_SOURCE_DIR} -D_GNU_SOURCE -fvisibility=hidden -fPIC -shared -pthread
    -Wl,-z,defs,-z,nodelete,-z,noexecstack,--build-id ${gpu_sources} -ldl -o ${gpu_agent})

target_sources(tracer PRIVATE inject/stub.S inject/agent_image.S)
set_source_files_properties(inject/agent_image.S PROPERTIES
  OBJECT_DEPENDS "${agent};${gpu_agent}"
  COMPILE_DEFINITIONS "AGENT_FILE=\"${agent}\";GPU_AGENT_FILE=\"${gpu_agent}\"")

add_executable(mextop ui/cli/main.c)
target_compile_definitions(mextop PRIVATE MEXTOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(mextop PRIVATE ui)

install(TARGETS mextop)
install(FILES ${gpu_agent} DESTINATION lib/mextop)
install(FILES man/mextop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(MEXTOP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ui PkgConfig::CMOCKA)
  add_test(NAME unit/${name} COMMAND ${name})
endforeach()

file(GLOB python_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS e2e/test_*.py
  e2e/safety/test_*.py lint/test_*.py)
foreach(source ${python_tests})
  string(REPLACE .py "" name ${source})
  add_test(NAME ${name} COMMAND ${PYTEST} -q -rs --tb=short -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT "MEXTOP=$<TARGET_FILE:mextop>;PYTHONDONTWRITEBYTECODE=1")
endforeach()
# These tests judge sampled shares, which another test running beside them would change.
set_tests_properties(e2e/test_sampling e2e/test_shares e2e/test_callers e2e/test_findings e2e/test_views
  e2e/test_advice e2e/test_ownership e2e/test_scripts e2e/test_script_views e2e/test_jobs e2e/test_mpi
  e2e/test_python_scripts PROPERTIES RUN_SERIAL ON)

add_executable(stock_sampler bench/stock_sampler.c)
target_link_libraries(stock_sampler PRIVATE warnings PkgConfig::UNWIND)

add_executable(bench_keys bench/keys.c)
target_link_libraries(bench_keys PRIVATE ui)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*targets.cpp)
add_library(gdr_fuzz_targets STATIC ${fuzz_sources})
target_link_libraries(gdr_fuzz_targets PUBLIC gdr)
target_compile_definitions(gdr_fuzz_targets PUBLIC GDR_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
if(GDR_SANITIZE MATCHES fuzzer)
  add_executable(gdr-fuzz fuzz/entry.cpp)
  target_link_libraries(gdr-fuzz PRIVATE gdr_fuzz_targets)
  target_link_options(gdr-fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(STATUS "Catch2 is not installed, so the tests are left out")
  return()
endif()

add_executable(fabric-judge EXCLUDE_FROM_ALL benchmarks/fabric_judge.cpp)
target_link_libraries(fabric-judge PRIVATE gdr)

# Optimising the tests would cost more time than it saves.
add_compile_options(-O0)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(TARGET Catch2::Catch2WithMain)
  list(FILTER unit_sources EXCLUDE REGEX "/main.cpp$")
  set(catch_main Catch2::Catch2WithMain)
endif()
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE gdr_fuzz_targets ${catch_main})
# The headers cost more than most tests, so all are compiled as one.
set_target_properties(unit-tests gdr_fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# main.cpp holds only Catch2's own code, which needs no sanitizer.
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-sanitize=all)
add_test(NAME unit COMMAND unit-tests)

add_executable(decode-config cli/decode_config.cpp)
target_link_libraries(decode-config PRIVATE gdr)

# The distribution's Python, since that is the one with its pytest.
add_test(NAME cli COMMAND /usr/bin/python3 -B -m pytest -q -n 3 ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(cli PROPERTIES ENVIRONMENT GDR_DOCTOR=$<TARGET_FILE:gdr-doctor> TIMEOUT 3600)

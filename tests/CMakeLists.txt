# Unit tests: each unit/*_test.c is a cmocka program. The tests of whole programs are in system/.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(unit-support STATIC ${support_sources})
target_include_directories(unit-support PUBLIC unit)
target_link_libraries(unit-support PUBLIC analysis steering PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE unit-support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 400)
endforeach()

# For the viewer's tests and benchmark.
add_executable(write-stencil tools/write_stencil.c)
target_link_libraries(write-stencil PRIVATE analysis)

add_executable(import-as-foreign tools/import_as_foreign.c)
target_link_libraries(import-as-foreign PRIVATE analysis)

# Fuzz targets are always compiled, so that they keep up with the code. scripts/fuzz links them.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
if(NOT LUA_FOUND)
  list(FILTER fuzzers EXCLUDE REGEX "/steering\\.c$")
endif()
foreach(source IN LISTS fuzzers)
  get_filename_component(name "${source}" NAME_WE)
  if(PARLENS_FUZZ)
    add_executable(fuzz-${name} "${source}")
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT "${source}")
  endif()
  target_link_libraries(fuzz-${name} PRIVATE unit-support commands)
endforeach()

# libparlens-flow with each of gcc's sanitizers, for the system tests.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  foreach(kind address,undefined thread)
    string(REGEX REPLACE ",.*" "" name ${kind})
    set(directory "${CMAKE_CURRENT_BINARY_DIR}/flow-${name}")
    add_flow_library(flow-${name} "${directory}")
    target_compile_options(flow-${name} PRIVATE -O0 -fsanitize=${kind} -fno-sanitize-recover=all)
    target_link_options(flow-${name} PRIVATE -fsanitize=${kind})
    file(MAKE_DIRECTORY "${directory}")
    file(CREATE_LINK "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}" "${directory}/parlens" SYMBOLIC)
  endforeach()
endif()

# What stands in for a missing library is always compiled, so that it keeps up with the code.
file(GLOB_RECURSE stand_ins CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/*.c")
list(FILTER stand_ins INCLUDE REGEX "/absent/")
add_library(stand-ins OBJECT ${stand_ins})
target_link_libraries(stand-ins PRIVATE format)

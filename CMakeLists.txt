cmake_minimum_required(VERSION 3.18)
project(parlens VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Parlens runs on Linux for x86-64 only.")
endif()

option(PARLENS_WERROR "Treat warnings as errors" OFF)
option(PARLENS_SANITIZE "Build the tool and the keeper with ASan and UBSan" OFF)
option(PARLENS_FUZZ "With clang and the sanitizers, build the tool only for scripts/fuzz" OFF)
option(PARLENS_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

# The build tree has the layout of an installation, so the tool finds its recorder in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(PARLENS_RECORDER_DIRECTORY lib/parlens)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE src "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(settings INTERFACE _GNU_SOURCE PL_VERSION="${PROJECT_VERSION}")
target_compile_options(settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-std=gnu17;-Wall;-Wextra;-Wshadow;-Wconversion;-Wstrict-prototypes>"
  "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wno-missing-field-initializers>"
  $<$<BOOL:${PARLENS_WERROR}>:-Werror>)

include(cmake/FindMpiHeaders.cmake)
include(cmake/Recorder.cmake)
include(cmake/Tool.cmake)
include(cmake/Steering.cmake)
include(cmake/Advisor.cmake)
include(cmake/Viewer.cmake)
include(cmake/Library.cmake)
include(cmake/Flow.cmake)
include(cmake/Manual.cmake)

install(TARGETS parlens RUNTIME DESTINATION bin)
install(TARGETS parlens-record parlens-record-heap parlens-keeper parlens-prober
        LIBRARY DESTINATION ${PARLENS_RECORDER_DIRECTORY}
        RUNTIME DESTINATION ${PARLENS_RECORDER_DIRECTORY})
install(FILES README.md LICENSE DESTINATION share/doc/parlens)
install(FILES src/adapters/gasp/parlens_upc.upc src/adapters/gasp/parlens_upc.h
        DESTINATION share/parlens)
install(DIRECTORY docs examples DESTINATION share/doc/parlens)

if(PARLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

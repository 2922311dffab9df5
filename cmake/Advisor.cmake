# The advisor: the runtime that the recorder loads, and the instrumenter, which needs LLVM.

file(GLOB runtime_sources CONFIGURE_DEPENDS src/advise/runtime/*.c)
add_library(parlens-advise MODULE ${runtime_sources}
  src/format/advice.c src/base/parse.c src/base/text.c src/record/guest.c)
target_compile_options(parlens-advise PRIVATE -O3 -msse4.1)
target_link_libraries(parlens-advise PRIVATE settings ${CMAKE_DL_LIBS})
target_link_options(parlens-advise PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete")
set_target_properties(parlens-advise PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
install(TARGETS parlens-advise LIBRARY DESTINATION ${PARLENS_RECORDER_DIRECTORY})

find_program(PARLENS_LLVM_CONFIG NAMES llvm-config-19 llvm-config)
if(PARLENS_LLVM_CONFIG)
  execute_process(COMMAND "${PARLENS_LLVM_CONFIG}" --version --includedir --libdir
                  OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" llvm "${llvm}")
  list(POP_FRONT llvm llvm_version llvm_includes llvm_libraries)
endif()
if(NOT llvm_version MATCHES "^19\\." OR NOT EXISTS "${llvm_includes}/llvm-c/Core.h")
  unset(PARLENS_LLVM_CONFIG CACHE)
  message(STATUS "Parlens is built without cc --advise. To get it, install llvm-19-dev.")
  return()
endif()

find_library(LLVM_LIBRARY NAMES LLVM-19 LLVM HINTS "${llvm_libraries}" REQUIRED)
file(GLOB instrumenter_sources CONFIGURE_DEPENDS src/advise/instrument/*.c)
add_executable(parlens-instrumenter ${instrumenter_sources} src/symbols/source_names.c)
target_include_directories(parlens-instrumenter SYSTEM PRIVATE "${llvm_includes}")
target_link_libraries(parlens-instrumenter PRIVATE format "${LLVM_LIBRARY}")
set_target_properties(parlens-instrumenter PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
install(TARGETS parlens-instrumenter RUNTIME DESTINATION ${PARLENS_RECORDER_DIRECTORY})

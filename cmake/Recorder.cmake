# The library that is loaded into the user's program. It needs nothing but libc, and is never built
# with sanitizers, whose runtime the program would then need.

find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)

set(generated "${PROJECT_BINARY_DIR}/generated")
set(mpi_adapter "${PROJECT_SOURCE_DIR}/src/adapters/mpi")
add_custom_command(
  OUTPUT "${generated}/mpi_calls.h" "${generated}/mpi_wrappers.c"
  COMMAND Python3::Interpreter "${mpi_adapter}/generate.py" "${mpi_adapter}/calls.txt" "${generated}"
  DEPENDS "${mpi_adapter}/generate.py" "${mpi_adapter}/calls.txt"
  VERBATIM)
add_custom_target(mpi-table DEPENDS "${generated}/mpi_calls.h" "${generated}/mpi_wrappers.c")

set(shmem_adapter "${PROJECT_SOURCE_DIR}/src/adapters/shmem")
add_custom_command(
    OUTPUT "${generated}/shmem_wrappers.c"
    COMMAND Python3::Interpreter "${shmem_adapter}/generate.py" "${shmem_adapter}/calls.txt"
            "${generated}/shmem_wrappers.c"
    DEPENDS "${shmem_adapter}/generate.py" "${shmem_adapter}/calls.txt"
    VERBATIM)

add_library(guest INTERFACE)
target_link_libraries(guest INTERFACE settings)
# A wrapper's frame must outlast the calls that it makes, exceptions must pass through it, and the
# hot path is optimised in every type of build.
target_compile_options(guest INTERFACE "$<$<COMPILE_LANGUAGE:C>:-O2;-fPIC;-fno-plt>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-optimize-sibling-calls;-fasynchronous-unwind-tables>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-tree-vectorize;-fno-stack-protector;-ffunction-sections>")

file(GLOB record_sources CONFIGURE_DEPENDS src/record/*.c src/adapters/*/*.c src/adapters/*/*.S)
list(FILTER record_sources EXCLUDE REGEX "/src/adapters/(mpi|heap)/[^/]*$")
add_library(recorder OBJECT ${record_sources}
  src/base/counter_codes.c src/base/launcher.c src/base/machine.c src/base/parse.c
  src/base/symbol_text.c src/base/text.c src/format/records.c src/format/settings.c
  src/format/signature.c src/base/cursor.c
  ${mpi_adapter}/dispatch.c ${mpi_adapter}/stubs.S "${generated}/shmem_wrappers.c")
add_dependencies(recorder mpi-table)
target_link_libraries(recorder PUBLIC guest ${CMAKE_DL_LIBS} pthread)
set_source_files_properties(${mpi_adapter}/stubs.S PROPERTIES OBJECT_DEPENDS "${generated}/mpi_calls.h")
set_source_files_properties(src/adapters/functions/hot_path.c PROPERTIES
  COMPILE_OPTIONS -mgeneral-regs-only)

# Only those who ask for --memory pay for wrapping the allocator, so that has a library of its own.
file(GLOB heap_sources CONFIGURE_DEPENDS src/adapters/heap/*.c)
set_source_files_properties(${heap_sources} PROPERTIES COMPILE_OPTIONS -fno-builtin)
add_library(parlens-record MODULE)
add_library(parlens-record-heap MODULE ${heap_sources})
set(recorders parlens-record parlens-record-heap)
foreach(library IN LISTS recorders)
  target_link_libraries(${library} PRIVATE recorder)
  # Symbols are bound at load: a signal handler must not enter the dynamic loader.
  target_link_options(${library} PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete,--gc-sections,--as-needed"
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/adapters/openmp/versions.map")
  set_target_properties(${library} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
endforeach()

file(GLOB back_end_sources CONFIGURE_DEPENDS ${mpi_adapter}/*.c)
list(REMOVE_ITEM back_end_sources ${mpi_adapter}/dispatch.c)
foreach(name IN LISTS MPI_FOUND_NAMES)
  add_library(back-end-${name} OBJECT ${back_end_sources} "${generated}/mpi_wrappers.c")
  add_dependencies(back-end-${name} mpi-table)
  target_link_libraries(back-end-${name} PRIVATE guest)
  target_include_directories(back-end-${name} SYSTEM PRIVATE ${MPI_${name}_INCLUDES})
  target_compile_definitions(back-end-${name} PRIVATE PL_MPI_NAME=${name})
  foreach(library IN LISTS recorders)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:back-end-${name}>)
  endforeach()
  string(TOUPPER ${name} upper)
  set_property(SOURCE ${mpi_adapter}/dispatch.c APPEND PROPERTY COMPILE_DEFINITIONS PL_HAVE_${upper})
endforeach()

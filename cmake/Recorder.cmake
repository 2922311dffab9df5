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

file(GLOB record_sources CONFIGURE_DEPENDS src/record/*.c src/adapters/pthread/*.c
     src/adapters/openmp/*.c src/adapters/shmem/*.c src/adapters/gasp/*.c)
add_library(parlens-record MODULE ${record_sources}
  src/base/launcher.c src/base/machine.c src/base/parse.c src/base/text.c
  src/format/records.c src/format/settings.c
  ${mpi_adapter}/dispatch.c ${mpi_adapter}/stubs.S "${generated}/shmem_wrappers.c")
add_dependencies(parlens-record mpi-table)
set_source_files_properties(${mpi_adapter}/stubs.S PROPERTIES OBJECT_DEPENDS "${generated}/mpi_calls.h")
target_link_libraries(parlens-record PRIVATE guest ${CMAKE_DL_LIBS} pthread)
# Symbols are bound at load: a signal handler must not enter the dynamic loader.
target_link_options(parlens-record PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete,--gc-sections,--as-needed")
target_link_options(parlens-record PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/adapters/openmp/versions.map")
set_target_properties(parlens-record PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")

file(GLOB back_end_sources CONFIGURE_DEPENDS ${mpi_adapter}/*.c)
list(REMOVE_ITEM back_end_sources ${mpi_adapter}/dispatch.c)
foreach(name IN LISTS MPI_FOUND_NAMES)
  add_library(back-end-${name} OBJECT ${back_end_sources} "${generated}/mpi_wrappers.c")
  add_dependencies(back-end-${name} mpi-table)
  target_link_libraries(back-end-${name} PRIVATE guest)
  target_include_directories(back-end-${name} SYSTEM PRIVATE ${MPI_${name}_INCLUDES})
  target_compile_definitions(back-end-${name} PRIVATE PL_MPI_NAME=${name})
  target_sources(parlens-record PRIVATE $<TARGET_OBJECTS:back-end-${name}>)
  string(TOUPPER ${name} upper)
  set_property(SOURCE ${mpi_adapter}/dispatch.c APPEND PROPERTY COMPILE_DEFINITIONS PL_HAVE_${upper})
endforeach()

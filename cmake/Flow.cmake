# libparlens-flow, which needs nothing else of Parlens but its library for each MPI.

file(GLOB flow_sources CONFIGURE_DEPENDS src/flow/*.c src/flow/*.S)
foreach(name array buffer cursor launcher map memory parse text)
  list(APPEND flow_sources "${PROJECT_SOURCE_DIR}/src/base/${name}.c")
endforeach()

function(add_flow_library target directory)
  add_library(${target} SHARED ${flow_sources})
  target_link_libraries(${target} PRIVATE settings pthread m ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE PARLENS_FLOW_BUILD)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME parlens-flow SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY "${directory}")
endfunction()

add_flow_library(parlens-flow "${PROJECT_BINARY_DIR}/lib")
# Its calls into a measuring tool must keep their frames.
target_compile_options(parlens-flow PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-O2;-fno-optimize-sibling-calls;-fno-semantic-interposition>")
install(TARGETS parlens-flow LIBRARY DESTINATION lib)
publish(src/flow/parlens_flow.h include)
publish(src/flow/parlens_flow_macros.h include)
publish(src/flow/parlens-flow.pc.in lib/pkgconfig)

foreach(name IN LISTS MPI_FOUND_NAMES)
  add_library(parlens-flow-${name} MODULE src/flow/mpi/transport.c)
  target_include_directories(parlens-flow-${name} SYSTEM PRIVATE ${MPI_${name}_INCLUDES})
  target_link_libraries(parlens-flow-${name} PRIVATE settings ${MPI_${name}_LINK_FLAGS})
  set_target_properties(parlens-flow-${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
  install(TARGETS parlens-flow-${name} LIBRARY DESTINATION ${PARLENS_RECORDER_DIRECTORY})
endforeach()

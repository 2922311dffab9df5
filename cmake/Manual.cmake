# The man page and bash's completion, written from the table of commands.

file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.c)
add_executable(write-manual ${manual_sources})
target_link_libraries(write-manual PRIVATE commands)
set_target_properties(write-manual PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/generated")

function(write_manual part directory name)
  set(output "${PROJECT_BINARY_DIR}/${directory}/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${directory}")
  add_custom_command(OUTPUT "${output}" COMMAND write-manual ${part} "${output}" DEPENDS write-manual)
  add_custom_target(manual-${part} ALL DEPENDS "${output}")
  install(FILES "${output}" DESTINATION "${directory}")
endfunction()
write_manual(page share/man/man1 parlens.1)
write_manual(completion share/bash-completion/completions parlens)

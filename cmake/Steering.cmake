# Steering: the client, and the library that the recorder loads into a program that is steered.

add_library(steering STATIC src/steer/job.c src/steer/agreement.c src/control/notes.c
  src/control/section.c)
target_link_libraries(steering PUBLIC format)
target_link_libraries(commands PUBLIC steering)
use_if_found(LIBEDIT histedit.h edit commands src/cli/prompt.c)

pkg_search_module(LUA QUIET IMPORTED_TARGET lua5.4 lua-5.4 lua54 "lua>=5.4")
if(NOT LUA_FOUND)
  message(WARNING "Parlens is built without steering. To get it, install liblua5.4-dev.")
  target_sources(steering PRIVATE src/steer/absent/session.c)
  return()
endif()

# The Lua files of a folder, as the entries of a list of pl_lua_module.
function(embed_modules folder)
  file(GLOB modules CONFIGURE_DEPENDS "src/${folder}/*.lua")
  set(entries "")
  foreach(module IN LISTS modules)
    get_filename_component(name "${module}" NAME_WE)
    embed_text("${module}" "${PROJECT_BINARY_DIR}/generated/${folder}_${name}.inc")
    string(APPEND entries "{\"${name}\", (const uint8_t[]){\n#include \"${folder}_${name}.inc\"\n}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/${folder}_modules.inc" CONTENT "${entries}")
endfunction()
embed_modules(control)
embed_modules(steer)
embed_modules(live)

target_sources(steering PRIVATE src/steer/session.c src/steer/bindings.c src/control/kernels.c
  src/control/scripting.c)
target_link_libraries(steering PUBLIC PkgConfig::LUA)

# Like the recorder, it is never built with sanitizers.
file(GLOB live_sources CONFIGURE_DEPENDS src/live/*.c src/control/*.c)
foreach(name array buffer crc32c cursor error files map memory names symbol_text text)
  list(APPEND live_sources src/base/${name}.c)
endforeach()
foreach(name code_owner debug_info elf_file source_names tail_calls)
  list(APPEND live_sources src/symbols/${name}.c)
endforeach()
add_library(parlens-live MODULE ${live_sources} src/record/guest.c)
target_compile_options(parlens-live PRIVATE -O2)
target_link_libraries(parlens-live PRIVATE settings PkgConfig::LUA PkgConfig::LIBDW m pthread
  ${CMAKE_DL_LIBS})
target_link_options(parlens-live PRIVATE "LINKER:-z,now,-z,defs,-z,nodelete")
set_target_properties(parlens-live PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
install(TARGETS parlens-live LIBRARY DESTINATION ${PARLENS_RECORDER_DIRECTORY})

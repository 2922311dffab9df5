# The viewer: its server, and its page, which is bundled from web/ and built into the command.

set(web "${PROJECT_SOURCE_DIR}/web")
set(page "${PROJECT_BINARY_DIR}/generated/page.inc")
set(shipped_page "${web}/page.inc") # in a source tarball, since clusters rarely have Node.js
find_path(CIVETWEB_INCLUDES civetweb.h)
find_library(CIVETWEB_LIBRARY civetweb)
find_program(PARLENS_NPM npm)
find_program(PARLENS_NODE node)

# Packages are fetched now, so that a machine without a network still builds all the rest.
function(fetch_web_packages)
  set(lock "${web}/package-lock.json")
  set(stamp "${web}/node_modules/installed-lock.json")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${lock}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E compare_files "${lock}" "${stamp}"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    execute_process(COMMAND "${PARLENS_NPM}" ci --ignore-scripts --loglevel=error --fetch-retries=1
                    WORKING_DIRECTORY "${web}" RESULT_VARIABLE failed OUTPUT_QUIET TIMEOUT 300)
  endif()
  if(failed)
    set(lack "run npm ci in web/ where there is a network" PARENT_SCOPE)
  else()
    configure_file("${lock}" "${stamp}" COPYONLY)
  endif()
endfunction()

set(lack "")
if(NOT CIVETWEB_INCLUDES OR NOT CIVETWEB_LIBRARY)
  set(lack "install libcivetweb-dev")
elseif(EXISTS "${shipped_page}")
  configure_file("${shipped_page}" "${page}" COPYONLY)
elseif(NOT PARLENS_NPM OR NOT PARLENS_NODE)
  set(lack "install nodejs and npm")
else()
  fetch_web_packages()
endif()

if(lack)
  message(WARNING "Parlens is built without its viewer. To get it, ${lack}.")
  target_sources(commands PRIVATE src/view/absent/viewer.c)
  set_property(SOURCE src/view/absent/viewer.c PROPERTY COMPILE_DEFINITIONS PL_LACK="${lack}")
  return()
endif()

if(NOT EXISTS "${shipped_page}")
  file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS "${web}/src/*")
  add_custom_command(OUTPUT "${page}" DEPENDS ${page_sources} "${web}/bundle.js" "${web}/package-lock.json"
    COMMAND "${PARLENS_NODE}" bundle.js "${page}" WORKING_DIRECTORY "${web}" VERBATIM)
endif()
file(GLOB view_sources CONFIGURE_DEPENDS src/view/*.c)
target_sources(commands PRIVATE ${view_sources} "${page}")
target_include_directories(commands SYSTEM PRIVATE "${CIVETWEB_INCLUDES}")
target_link_libraries(commands PRIVATE "${CIVETWEB_LIBRARY}")

# libparlens, the annotations, with the files by which builds find it. They find it relative to
# themselves, in the build tree as in an installation that was moved.

add_library(parlens-api STATIC src/api/library.c)
target_link_libraries(parlens-api PRIVATE settings)
target_compile_options(parlens-api PRIVATE -O2 -g0 -fPIC -foptimize-sibling-calls)
set_target_properties(parlens-api PROPERTIES OUTPUT_NAME parlens
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
install(TARGETS parlens-api ARCHIVE DESTINATION lib)

function(publish source destination)
  get_filename_component(name "${source}" NAME)
  string(REGEX REPLACE "\\.in$" "" name "${name}")
  configure_file("${source}" "${destination}/${name}" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${destination}/${name}" DESTINATION "${destination}")
endfunction()
publish(src/api/parlens.h include)
publish(src/api/parlens.f90 include)
publish(src/api/parlens.pc.in lib/pkgconfig)
publish(src/api/ParlensConfig.cmake.in lib/cmake/Parlens)

include(CMakePackageConfigHelpers)
set(version_file "${PROJECT_BINARY_DIR}/lib/cmake/Parlens/ParlensConfigVersion.cmake")
write_basic_package_version_file("${version_file}" COMPATIBILITY AnyNewerVersion)
install(FILES "${version_file}" DESTINATION lib/cmake/Parlens)

# A compiled module suits only its own compiler. Users of another compile parlens.f90 themselves.
find_program(PARLENS_FORTRAN NAMES $ENV{FC} gfortran)
if(PARLENS_FORTRAN)
  set(module "${PROJECT_BINARY_DIR}/include/parlens.mod")
  add_custom_command(OUTPUT "${module}" DEPENDS src/api/parlens.f90
    COMMAND "${PARLENS_FORTRAN}" -fsyntax-only "${PROJECT_SOURCE_DIR}/src/api/parlens.f90"
    COMMAND "${CMAKE_COMMAND}" -E touch_nocreate "${module}"
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/include" VERBATIM)
  add_custom_target(fortran-module ALL DEPENDS "${module}")
  install(FILES "${module}" DESTINATION include OPTIONAL)
endif()

# The parlens command, the keeper and the prober.

find_package(PkgConfig REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_package(ZLIB REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.28)

add_library(tool-settings INTERFACE)
target_link_libraries(tool-settings INTERFACE settings m pthread ${CMAKE_DL_LIBS})
if(PARLENS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(tool-settings INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(tool-settings INTERFACE ${sanitizers})
endif()
if(PARLENS_FUZZ)
  target_compile_options(tool-settings INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Turns a text file into the bytes of a C initialiser.
function(embed_text source output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT "${output}" CONTENT "${bytes}0\n")
endfunction()
foreach(name schema standing)
  embed_text("${PROJECT_SOURCE_DIR}/src/results/${name}.sql" "${PROJECT_BINARY_DIR}/generated/${name}.inc")
endforeach()

file(GLOB format_sources CONFIGURE_DEPENDS src/base/*.c src/format/*.c)
add_library(format STATIC ${format_sources})
target_link_libraries(format PUBLIC tool-settings PkgConfig::ZSTD)

file(GLOB analysis_sources CONFIGURE_DEPENDS
  src/symbols/*.c src/trace/*.c src/graph/*.c src/analysis/*.c src/debug/*.c src/results/*.c
  src/chart/*.c src/compare/*.c src/exchange/*.c src/exchange/chrome/*.c)
add_library(analysis STATIC ${analysis_sources})
target_link_libraries(analysis PUBLIC format PkgConfig::LIBDW PkgConfig::SQLITE ZLIB::ZLIB)

pkg_check_modules(OTF2 QUIET IMPORTED_TARGET otf2>=3.0)
if(OTF2_FOUND)
  file(GLOB otf2_sources CONFIGURE_DEPENDS src/exchange/otf2/*.c)
  target_sources(analysis PRIVATE ${otf2_sources})
  target_link_libraries(analysis PUBLIC PkgConfig::OTF2)
else()
  target_sources(analysis PRIVATE src/exchange/otf2/absent/archive.c)
endif()

foreach(helper keeper prober)
  file(GLOB sources CONFIGURE_DEPENDS src/${helper}/*.c)
  add_executable(parlens-${helper} ${sources})
  target_link_libraries(parlens-${helper} PRIVATE format)
  set_target_properties(parlens-${helper} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(commands STATIC ${cli_sources})
target_link_libraries(commands PUBLIC analysis)
add_executable(parlens src/cli/main.c)
target_link_libraries(parlens PRIVATE commands)
target_link_options(parlens PRIVATE LINKER:--build-id) # see src/base/build_id.h
set_target_properties(parlens PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_property(SOURCE src/cli/doctor_command.c PROPERTY COMPILE_DEFINITIONS
  PL_OPENMPI_VERSION="${MPI_openmpi_VERSION}" PL_MPICH_VERSION="${MPI_mpich_VERSION}")

# One source file makes use of a library if that is there.
function(use_if_found name header library target source)
  find_path(${name}_INCLUDES ${header})
  find_library(${name}_LIBRARY ${library})
  if(${name}_INCLUDES AND ${name}_LIBRARY)
    target_include_directories(${target} SYSTEM PRIVATE "${${name}_INCLUDES}")
    target_link_libraries(${target} PRIVATE "${${name}_LIBRARY}")
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS PL_HAVE_${name})
  endif()
endfunction()
use_if_found(ZYDIS Zydis/Disassembler.h Zydis analysis src/symbols/flow.c)
use_if_found(LIBPFM perfmon/pfmlib_perf_event.h pfm commands src/cli/counter_names.c)

# Vectorising pairs of counters makes their stores and loads overlap badly, in the keeper's hot loop.
set_property(SOURCE src/format/fold.c PROPERTY COMPILE_OPTIONS -O2 -fno-tree-slp-vectorize)

foreach(name IN LISTS MPI_FOUND_NAMES)
  add_library(parlens-courier-${name} MODULE src/courier/mpi.c)
  target_include_directories(parlens-courier-${name} SYSTEM PRIVATE ${MPI_${name}_INCLUDES})
  target_link_libraries(parlens-courier-${name} PRIVATE settings ${MPI_${name}_LINK_FLAGS})
  set_target_properties(parlens-courier-${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PARLENS_RECORDER_DIRECTORY}")
  install(TARGETS parlens-courier-${name} LIBRARY DESTINATION ${PARLENS_RECORDER_DIRECTORY})
endforeach()

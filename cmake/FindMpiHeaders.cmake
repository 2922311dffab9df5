# Finds the headers of Open MPI and of MPICH, by asking every compiler wrapper in sight. The recorder
# needs only headers; the courier is linked to its MPI. Sets, for openmpi and mpich where found,
# MPI_<name>_INCLUDES, MPI_<name>_LINK_FLAGS and MPI_<name>_VERSION, and
# lists the names in MPI_FOUND_NAMES.

set(PARLENS_MPI_COMPILERS "mpicc;mpicc.openmpi;mpicc.mpich" CACHE STRING
    "MPI compiler wrappers to build back ends for; the first of each family counts")

function(read_mpi_header header name_out version_out)
  file(STRINGS "${header}" lines REGEX "^#define +(OMPI_(MAJOR|MINOR)_VERSION|MPICH_VERSION) ")
  if(lines MATCHES "OMPI_MAJOR_VERSION +([0-9]+).*OMPI_MINOR_VERSION +([0-9]+)")
    set(${name_out} openmpi PARENT_SCOPE)
    set(${version_out} "Open MPI ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" PARENT_SCOPE)
  elseif(lines MATCHES "MPICH_VERSION +\"([^\"]+)\"")
    set(${name_out} mpich PARENT_SCOPE)
    set(${version_out} "MPICH ${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()

set(MPI_FOUND_NAMES "")
foreach(wrapper IN LISTS PARLENS_MPI_COMPILERS)
  execute_process(COMMAND "${wrapper}" -show OUTPUT_VARIABLE shown ERROR_QUIET)
  separate_arguments(includes UNIX_COMMAND "${shown}")
  set(link_flags "${includes}")
  list(FILTER link_flags INCLUDE REGEX "^-(l|L|Wl,)")
  list(FILTER includes INCLUDE REGEX "^-I")
  list(TRANSFORM includes REPLACE "^-I" "")
  foreach(directory IN LISTS includes)
    set(name "")
    if(EXISTS "${directory}/mpi.h")
      read_mpi_header("${directory}/mpi.h" name version)
    endif()
    if(name AND NOT name IN_LIST MPI_FOUND_NAMES)
      list(APPEND MPI_FOUND_NAMES ${name})
      set(MPI_${name}_INCLUDES "${includes}")
      set(MPI_${name}_LINK_FLAGS "${link_flags}")
      set(MPI_${name}_VERSION "${version}")
      message(STATUS "Back end for ${version}: ${directory}")
    endif()
  endforeach()
endforeach()

if(NOT MPI_FOUND_NAMES)
  message(WARNING "No MPI was found, so programs will only be sampled. Put mpicc on PATH.")
endif()

cmake_minimum_required(VERSION 3.18)
project(annotated LANGUAGES C CXX Fortran)

find_package(Parlens 0.1 REQUIRED)
set(CMAKE_CXX_COMPILER_LAUNCHER ${Parlens_FUNCTIONS_LAUNCHER})
link_libraries(Parlens::parlens)
add_executable(scoped scoped.cpp)
add_executable(named named.f90)

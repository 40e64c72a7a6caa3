cmake_minimum_required(VERSION 3.25)

# Users of the plugin have this compiler, and clang-tidy can read its
# precompiled headers.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
endif()

project(nestfold VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A loop optimizer for LLVM")

option(NESTFOLD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NESTFOLD_WERROR "Treat compiler warnings as errors" OFF)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
include(cmake/Components.cmake)

add_subdirectory(src)
add_subdirectory(tools/nestfold)
if(NESTFOLD_BUILD_TESTS)
  add_subdirectory(test)
endif()

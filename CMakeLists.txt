cmake_minimum_required(VERSION 3.25)


if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(cmake/Subproject.cmake)
  return()
endif()

set(NESTFOLD_LLVM 22 CACHE STRING "The major version of LLVM to build for")
if(NOT NESTFOLD_LLVM MATCHES "^(19|20|21|22)$")
  message(FATAL_ERROR "NESTFOLD_LLVM is ${NESTFOLD_LLVM}, and must be from 19 to 22")
endif()

# Users of the plugin have this compiler, and clang-tidy can read its
# precompiled headers.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-${NESTFOLD_LLVM})
  set(CMAKE_CXX_COMPILER clang++-${NESTFOLD_LLVM})
endif()

project(nestfold VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A loop optimizer for LLVM")

option(NESTFOLD_BUILD_TESTS "Build the tests" ON)
option(NESTFOLD_WERROR "Treat compiler warnings as errors" OFF)

find_package(LLVM ${NESTFOLD_LLVM}.1 REQUIRED CONFIG HINTS /usr/lib/llvm-${NESTFOLD_LLVM})
include(cmake/Components.cmake)

add_subdirectory(src)
add_subdirectory(tools/nestfold)
if(NESTFOLD_BUILD_TESTS)
  add_subdirectory(test)
endif()
include(cmake/Install.cmake)

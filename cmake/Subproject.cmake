# nestfold inside another project, through FetchContent or add_subdirectory.
#
# The plugin runs in the compiler, so it gets a build of its own: the other
# project's target, sanitizers and build type must not reach it.

include(ExternalProject)
include(ProcessorCount)
include(${CMAKE_CURRENT_LIST_DIR}/Optimize.cmake)

_nestfold_wanted_llvm(NESTFOLD_LLVM)
_nestfold_check_compilers(${NESTFOLD_LLVM} usable problem)
if(NOT usable)
  message(FATAL_ERROR "${problem}")
elseif(problem)
  message(WARNING "${problem}")
endif()

set(tree ${CMAKE_CURRENT_BINARY_DIR}/host)
set(plugin ${tree}/lib/libnestfold.so)
set(settings -DNESTFOLD_LLVM=${NESTFOLD_LLVM} -DNESTFOLD_BUILD_TESTS=OFF -DCMAKE_BUILD_TYPE=Release)
if(LLVM_DIR)
  list(APPEND settings -DLLVM_DIR=${LLVM_DIR})
endif()
ProcessorCount(processors)
ExternalProject_Add(nestfold-host
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${tree}
  CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env --unset=CC --unset=CXX --unset=CFLAGS
    --unset=CXXFLAGS --unset=LDFLAGS --unset=CMAKE_TOOLCHAIN_FILE
    ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR} -S <SOURCE_DIR> -B <BINARY_DIR> ${settings}
    -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
    -DCMAKE_LIBRARY_OUTPUT_DIRECTORY_RELEASE=${tree}/lib
  BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --config Release --target nestfold
    --parallel ${processors}
  BUILD_BYPRODUCTS ${plugin}
  BUILD_ALWAYS ON
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL ON)

# The plugin does not exist yet, so its sources give the stamp.
file(GLOB_RECURSE sources src/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(stamp "")
foreach(source IN LISTS sources)
  file(SHA1 ${source} hash)
  string(SHA1 stamp "${stamp}${hash}")
endforeach()

# An imported target may stand in the other project's install(EXPORT).
add_library(nestfold::optimize INTERFACE IMPORTED GLOBAL)
add_dependencies(nestfold::optimize nestfold-host)
_nestfold_set_flags(nestfold::optimize ${NESTFOLD_LLVM} ${plugin} ${stamp})
_nestfold_add_threads(${NESTFOLD_LLVM} ${plugin} GLOBAL)

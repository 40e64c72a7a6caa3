# How every part of nestfold is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(nestfold_settings INTERFACE)
target_include_directories(nestfold_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(nestfold_settings SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(nestfold_settings INTERFACE
  NESTFOLD_VERSION="${PROJECT_VERSION}")
# Without a build type the build is optimised and keeps its assertions.
target_compile_options(nestfold_settings INTERFACE
  -fPIC -fno-rtti -fno-exceptions -Wall -Wextra
  $<$<STREQUAL:$<CONFIG>,>:-O2>
  $<$<BOOL:${NESTFOLD_WERROR}>:-Werror>)

file(CONFIGURE OUTPUT Precompiled.cpp CONTENT "")
add_library(nestfold_precompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(nestfold_precompiled PRIVATE nestfold_settings)
target_precompile_headers(nestfold_precompiled PRIVATE
  <llvm/ADT/MapVector.h>
  <llvm/ADT/SetVector.h>
  <llvm/Analysis/AliasAnalysis.h>
  <llvm/Analysis/LoopInfo.h>
  <llvm/Analysis/MemorySSA.h>
  <llvm/Analysis/OptimizationRemarkEmitter.h>
  <llvm/Analysis/ScalarEvolutionExpressions.h>
  <llvm/Analysis/TargetLibraryInfo.h>
  <llvm/Analysis/TargetTransformInfo.h>
  <llvm/Analysis/ValueTracking.h>
  <llvm/IR/Dominators.h>
  <llvm/IR/IRBuilder.h>
  <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h>
  <llvm/IR/PatternMatch.h>
  <llvm/Support/CommandLine.h>
  <llvm/Support/FormatVariadic.h>
  <llvm/Transforms/Utils/BasicBlockUtils.h>
  <llvm/Transforms/Utils/Cloning.h>
  <llvm/Transforms/Utils/Local.h>
  <compat/Backports.h>)

# nestfold_component(NAME [USES component...])
#
# Makes the library nestfold_NAME from every source file under the current
# directory. Its references to LLVM are made weak, so that the plugin can be
# loaded by a host that lacks them, for long enough to say what is wrong.
function(nestfold_component name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM ARG_USES PREPEND nestfold_)
  add_library(nestfold_${name} STATIC ${sources})
  target_link_libraries(nestfold_${name} PUBLIC nestfold_settings ${ARG_USES})
  target_precompile_headers(nestfold_${name} REUSE_FROM nestfold_precompiled)
  add_custom_command(TARGET nestfold_${name} POST_BUILD VERBATIM
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-objcopy --regex
            "--weaken-symbol=_Z(T[A-Za-z][n0-9_]*)?N?[KRO]*4llvm.*"
            $<TARGET_FILE:nestfold_${name}>)
endfunction()

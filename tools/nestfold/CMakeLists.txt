file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(nestfold-command ${sources})
set_target_properties(nestfold-command PROPERTIES OUTPUT_NAME nestfold)
target_include_directories(nestfold-command PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(nestfold-command PRIVATE nestfold_report LLVM)
target_precompile_headers(nestfold-command REUSE_FROM nestfold_precompiled)
add_dependencies(nestfold-command nestfold)

set_source_files_properties(Toolchain.cpp PROPERTIES
  COMPILE_DEFINITIONS NESTFOLD_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")

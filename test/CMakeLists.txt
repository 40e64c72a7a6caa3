# Nothing here is part of `all`, and a plain build needs none of it installed.

file(CONFIGURE OUTPUT lit.site.cfg.py @ONLY CONTENT [[
config.llvm_tools = r"@LLVM_TOOLS_BINARY_DIR@"
config.llvm_version = @LLVM_VERSION_MAJOR@
config.build_root = r"@PROJECT_BINARY_DIR@"
lit_config.load_config(config, r"@CMAKE_CURRENT_SOURCE_DIR@/lit.cfg.py")
]])

# The tests call flang by that name.
if(LLVM_VERSION_MAJOR LESS 20)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
  file(CREATE_LINK ${LLVM_TOOLS_BINARY_DIR}/flang-new ${CMAKE_CURRENT_BINARY_DIR}/bin/flang SYMBOLIC)
endif()

find_package(GTest CONFIG QUIET)
if(GTest_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
  add_executable(nestfold-unit EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(nestfold-unit PRIVATE
    nestfold_flatten nestfold_reroll nestfold_unroll nestfold_loadpre nestfold_schedule
    ${NESTFOLD_ISL} LLVM GTest::gtest_main)
  target_include_directories(nestfold-unit SYSTEM PRIVATE ${NESTFOLD_ISL_HEADERS})
  target_precompile_headers(nestfold-unit REUSE_FROM nestfold_precompiled)
endif()

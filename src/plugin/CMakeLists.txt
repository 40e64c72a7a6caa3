file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nestfold MODULE ${sources})
target_link_libraries(nestfold PRIVATE
  nestfold_flatten nestfold_reroll nestfold_unroll nestfold_reuse nestfold_schedule
  ${NESTFOLD_ISL} LLVM)
target_link_options(nestfold PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)

nestfold_component(schedule USES form)

# libLLVM exports its own copy of isl. Linking the static one ahead of it keeps
# the two apart.
find_library(NESTFOLD_ISL libPollyISL.a HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
target_include_directories(nestfold_schedule SYSTEM PRIVATE ${LLVM_INCLUDE_DIR}/polly)
target_link_libraries(nestfold_schedule PRIVATE ${NESTFOLD_ISL})

nestfold_component(schedule USES form)

# libLLVM exports its own copy of isl. Linking the static one ahead of it keeps
# the two apart.
#
# It does not depend on LLVM, so where that comes without Polly, as conda-forge's
# does, the copy of another version serves.
file(GLOB others /usr/lib/llvm-*/lib)
find_library(NESTFOLD_ISL libPollyISL.a HINTS ${LLVM_LIBRARY_DIR} PATHS ${others} REQUIRED)
cmake_path(GET NESTFOLD_ISL PARENT_PATH isl_libraries)
find_path(NESTFOLD_ISL_HEADERS isl/isl-noexceptions.h HINTS ${isl_libraries}/../include/polly REQUIRED)
target_include_directories(nestfold_schedule SYSTEM PRIVATE ${NESTFOLD_ISL_HEADERS})
target_link_libraries(nestfold_schedule PRIVATE ${NESTFOLD_ISL})

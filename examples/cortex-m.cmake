# A CMake toolchain file that builds small firmware for Cortex-M with nestfold.
#
#   cmake -B build --toolchain cortex-m.cmake -DCORTEX_CPU=cortex-m0plus

set(CORTEX_CPU cortex-m3 CACHE STRING "The processor, as -mcpu names it")
set(CORTEX_FLOAT soft CACHE STRING "The floating-point ABI: soft, softfp or hard")
set(NESTFOLD_LLVM 22 CACHE STRING "The version of clang")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CORTEX_CPU CORTEX_FLOAT NESTFOLD NESTFOLD_LLVM)
find_program(NESTFOLD NAMES nestfold nestfold-${NESTFOLD_LLVM} REQUIRED)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
# A test program cannot be linked without the project's linker script.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_COMPILER clang-${NESTFOLD_LLVM})
set(CMAKE_CXX_COMPILER clang++-${NESTFOLD_LLVM})
set(CMAKE_ASM_COMPILER clang-${NESTFOLD_LLVM})
foreach(language C CXX ASM)
  set(CMAKE_${language}_COMPILER_TARGET arm-none-eabi)
  set(CMAKE_${language}_FLAGS_INIT "-mcpu=${CORTEX_CPU} -mthumb -mfloat-abi=${CORTEX_FLOAT}")
endforeach()
foreach(language C CXX)
  string(APPEND CMAKE_${language}_FLAGS_INIT " -ffunction-sections -fdata-sections")
  set(CMAKE_${language}_FLAGS_MINSIZEREL "-Oz -DNDEBUG" CACHE STRING "Flags for the least size")
  set(CMAKE_${language}_COMPILER_LAUNCHER ${NESTFOLD})
  set(CMAKE_${language}_LINKER_LAUNCHER ${NESTFOLD})
endforeach()
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,--gc-sections")
set(CMAKE_BUILD_TYPE MinSizeRel CACHE STRING "The kind of build")

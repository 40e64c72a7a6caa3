# Defines nestfold::optimize, for an installed nestfold and for a subproject
# alike. tools/nestfold/Flags.cpp spells the same flags for other builds.

# Sets `result` to the version of the first compiler that nestfold can be built
# for, or else to the newest such version.
function(_nestfold_wanted_llvm result)
  set(${result} 22 PARENT_SCOPE)
  foreach(language Fortran CXX C)
    if("${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}"
       MATCHES "^(Clang|LLVMFlang) (19|20|21|22)\\.")
      set(${result} ${CMAKE_MATCH_2} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Sets `result` to whether any enabled language can load the plugin, and
# `problem` to a message about those that cannot.
function(_nestfold_check_compilers llvm result problem)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  list(FILTER languages INCLUDE REGEX "^(C|CXX|Fortran)$")
  set(usable ${languages})
  set(message "")
  set(names_C clang)
  set(names_CXX clang++)
  set(names_Fortran flang)
  foreach(language IN LISTS languages)
    set(found "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}")
    if(NOT found MATCHES "^(Clang|LLVMFlang) ${llvm}\\.")
      list(REMOVE_ITEM usable ${language})
      string(APPEND message
        "The ${language} compiler is ${found}, and nestfold loads only into LLVM ${llvm}. "
        "Configure a new build directory with "
        "-DCMAKE_${language}_COMPILER=${names_${language}}-${llvm}.\n")
    endif()
  endforeach()
  if(languages AND NOT usable)
    set(${result} FALSE PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
  set(${problem} "${message}" PARENT_SCOPE)
endfunction()

# Sets `result` to a generator expression: whether `language` is in use, as
# `step` (COMPILE or LINK) sees it, with a compiler that can load the plugin.
function(_nestfold_applies_to llvm step language result)
  math(EXPR next "${llvm} + 1")
  set(version "$<${language}_COMPILER_VERSION>")
  set(${result} "$<AND:$<${step}_LANG_AND_ID:${language},Clang,LLVMFlang>,\
$<VERSION_GREATER_EQUAL:${version},${llvm}>,$<VERSION_LESS:${version},${next}>>" PARENT_SCOPE)
endfunction()

# Sets `result` to a generator expression: whether a target is linked with LTO.
function(_nestfold_uses_lto result)
  set(configurations ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  list(TRANSFORM configurations TOUPPER)
  set(signs "$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION>>"
            "$<BOOL:$<FILTER:$<TARGET_PROPERTY:COMPILE_OPTIONS>,INCLUDE,^-flto>>")
  foreach(configuration "" ${configurations})
    if(configuration)
      set(active "$<CONFIG:${configuration}>")
      set(suffix _${configuration})
      list(APPEND signs
        "$<AND:${active},$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION${suffix}>>>")
    else()
      set(active 1)
    endif()
    foreach(tool C CXX Fortran EXE_LINKER SHARED_LINKER)
      if(CMAKE_${tool}_FLAGS${suffix} MATCHES "-flto")
        list(APPEND signs ${active})
      endif()
    endforeach()
  endforeach()
  list(JOIN signs , signs)
  set(${result} "$<OR:${signs}>" PARENT_SCOPE)
endfunction()

# Sets `result` to whether links can go through an lld that loads the plugin.
function(_nestfold_may_use_lld llvm result)
  find_program(NESTFOLD_LLD NAMES ld.lld-${llvm} ld.lld HINTS /usr/lib/llvm-${llvm}/bin)
  mark_as_advanced(NESTFOLD_LLD)
  execute_process(COMMAND ${NESTFOLD_LLD} --version OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "(-fuse-ld|--ld-path)=[^ ]*" chosen
    "${CMAKE_EXE_LINKER_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS} ${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}")
  if(version MATCHES "LLD ${llvm}\\."
     AND "${chosen}${CMAKE_LINKER_TYPE}" MATCHES "^(.*lld(-${llvm})?)?(LLD)?$")
    set(${result} TRUE PARENT_SCOPE)
  else()
    set(${result} FALSE PARENT_SCOPE)
    message(STATUS "nestfold: the linker cannot load the plugin, so the link-time step of LTO "
                   "runs without it; install lld-${llvm} and link with -fuse-ld=lld")
  endif()
endfunction()

# `stamp` differs from one build of the plugin to the next, so that neither the
# build nor a cache keeps what an older one compiled.
function(_nestfold_set_flags target llvm plugin stamp)
  string(REPLACE "," "$<COMMA>" plugin "${plugin}")
  _nestfold_uses_lto(lto)
  _nestfold_may_use_lld(${llvm} lld)
  foreach(language C CXX Fortran)
    _nestfold_applies_to(${llvm} COMPILE ${language} compiles)
    # flang 19 takes neither -B nor -Xlinker.
    set(idle -B)
    if(language STREQUAL Fortran AND llvm LESS 20)
      set(idle -I)
    endif()
    target_compile_options(${target} INTERFACE
      "$<${compiles}:-fpass-plugin=${plugin}>" "$<${compiles}:${idle}/dev/null/nestfold-${stamp}>")
    if(lld AND idle STREQUAL -B)
      _nestfold_applies_to(${llvm} LINK ${language} links)
      target_link_options(${target} INTERFACE "$<$<AND:${links},${lto}>:SHELL:-fuse-ld=lld \
-Xlinker \"--load-pass-plugin=${plugin}\" -Xlinker \"-mllvm=-load=${plugin}\" \
-Xlinker -mllvm=-nestfold-stamp=${stamp}>")
    endif()
  endforeach()
endfunction()

# Defines nestfold::threads, which adds OpenMP and the option to nestfold::optimize.
function(_nestfold_add_threads llvm plugin)
  add_library(nestfold::threads INTERFACE IMPORTED ${ARGN})
  target_link_libraries(nestfold::threads INTERFACE nestfold::optimize)
  foreach(language C CXX Fortran)
    _nestfold_applies_to(${llvm} COMPILE ${language} compiles)
    _nestfold_applies_to(${llvm} LINK ${language} links)
    set(forward -Xclang)
    if(language STREQUAL Fortran)
      set(forward -Xflang)
    endif()
    set(option "${forward} -mllvm ${forward} -nestfold-threads")
    # These versions would read the option before they load the plugin.
    if(llvm LESS 22)
      string(APPEND option " ${forward} -load ${forward} \"${plugin}\"")
    endif()
    target_compile_options(nestfold::threads INTERFACE "$<${compiles}:SHELL:-fopenmp ${option}>")
    target_link_options(nestfold::threads INTERFACE "$<${links}:-fopenmp>")
  endforeach()
endfunction()

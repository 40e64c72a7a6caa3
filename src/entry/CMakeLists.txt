# The plugin uses the LLVM of the program that loads it, and links none.
add_library(nestfold MODULE Entry.cpp HostCheck.cpp)
target_link_libraries(nestfold PRIVATE nestfold_plugin ${CMAKE_DL_LIBS})
target_link_options(nestfold PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs
  LINKER:--hash-style=gnu)
# LLVM's headers would add a strong reference. The components have a weak one.
target_compile_definitions(nestfold PRIVATE LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING=1)

nestfold_component(plugin USES fortran openmp flatten reroll unroll loadpre unswitch schedule)

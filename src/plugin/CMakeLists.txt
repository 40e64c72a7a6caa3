nestfold_component(plugin USES fortran flatten reroll unroll loadpre unswitch schedule)

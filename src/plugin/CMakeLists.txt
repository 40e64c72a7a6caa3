nestfold_component(plugin USES flatten reroll unroll loadpre unswitch schedule)

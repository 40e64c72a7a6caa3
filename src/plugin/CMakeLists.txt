nestfold_component(plugin USES flatten reroll unroll loadpre schedule)

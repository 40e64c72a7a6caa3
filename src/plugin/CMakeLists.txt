nestfold_component(plugin USES flatten reroll unroll reuse schedule)

nestfold_component(compat)

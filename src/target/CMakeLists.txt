nestfold_component(target USES compat)

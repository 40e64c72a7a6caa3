nestfold_component(target)

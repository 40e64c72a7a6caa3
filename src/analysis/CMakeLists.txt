nestfold_component(analysis USES report target)

nestfold_component(form USES analysis)

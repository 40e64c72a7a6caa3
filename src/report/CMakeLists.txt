nestfold_component(report)

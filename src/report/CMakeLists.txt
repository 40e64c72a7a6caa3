nestfold_component(report USES compat)

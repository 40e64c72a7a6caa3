nestfold_component(loadpre USES form)

nestfold_component(openmp USES form)

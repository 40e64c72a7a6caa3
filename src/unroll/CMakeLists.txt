nestfold_component(unroll USES form)

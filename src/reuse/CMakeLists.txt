nestfold_component(reuse USES form)

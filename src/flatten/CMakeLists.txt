nestfold_component(flatten USES form)

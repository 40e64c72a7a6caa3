nestfold_component(unswitch USES form)

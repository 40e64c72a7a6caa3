nestfold_component(reroll USES form)

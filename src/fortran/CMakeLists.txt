nestfold_component(fortran USES form)

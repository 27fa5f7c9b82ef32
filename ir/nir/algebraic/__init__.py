"""NIR's algebraic rules, as `nir_opt_algebraic.py` writes them."""

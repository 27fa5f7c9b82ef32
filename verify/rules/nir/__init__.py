"""Prove NIR's algebraic rules, with the meaning in `emu.nir` and the refinement that serves ACO's pairs."""

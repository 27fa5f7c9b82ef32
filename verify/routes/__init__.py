"""The ways from a pair to its verdict: the search proposes, the kernel proves, and the interpreter refutes."""

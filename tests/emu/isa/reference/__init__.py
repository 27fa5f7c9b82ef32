"""A second opinion on the emulator.

The `*_model` files restate each opcode one lane at a time, with MPFR and Python integers, from AMD's pseudocode and
published measurements. They share no code with `emu`, and the tests reach the emulator only through ACO text.
"""

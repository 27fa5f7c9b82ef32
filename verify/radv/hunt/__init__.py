"""Look for bugs in ACO: generate shaders, compile them with the real driver, check them, and shrink what fails."""

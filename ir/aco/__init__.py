"""ACO's programs, their control flow and memory fields, and their text in every dialect."""

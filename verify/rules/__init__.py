"""What is asked of a rule: `prove`, `explain`, `mutate` and `fuzz`."""

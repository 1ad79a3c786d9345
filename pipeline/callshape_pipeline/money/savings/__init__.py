"""What could be saved, and what was. docs/money/savings.md has the method."""

"""What could be saved, and what was. docs/savings-method.md has the method."""

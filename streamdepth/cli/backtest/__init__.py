"""Budgets tried on a history whose faults are known."""

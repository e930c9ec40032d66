"""Long format: one reading, or one sensor's readings, in each record."""

"""JSON, as lines of records or as one document."""

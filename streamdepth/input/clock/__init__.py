"""When each row was taken."""

"""Many keys, with a monitor for each."""

"""The configuration file: one module per table, and `loading` to read the whole."""

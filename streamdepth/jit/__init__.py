"""The compiler's settings, its cache, and vector lanes."""

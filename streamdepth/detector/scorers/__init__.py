"""How each notion of depth is fitted to a window and scores a row."""

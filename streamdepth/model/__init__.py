"""The stages that a row passes through, and the chains that join them."""

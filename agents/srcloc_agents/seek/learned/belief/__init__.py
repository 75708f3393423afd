"""A learned policy over a coarse posterior."""

"""Values that their format has already typed, as Arrow arrays."""

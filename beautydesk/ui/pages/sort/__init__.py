"""The two steps that record the user's decisions: the board of bins, and pairs."""

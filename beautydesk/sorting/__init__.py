"""The user's decisions, the order they imply, and the choice of the next question."""

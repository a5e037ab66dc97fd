"""The first page of a new profile, which offers the four jobs."""

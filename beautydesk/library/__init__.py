"""SQLite storage: the decisions, their backups, and the face cache."""

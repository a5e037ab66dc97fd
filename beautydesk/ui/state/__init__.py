"""State shared by the pages: the open profile, background jobs and thumbnails."""

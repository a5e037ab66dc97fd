"""The ranking that the window and the command line share. It does not depend on Qt."""

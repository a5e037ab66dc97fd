"""The graphical user interface. No module outside this package imports Qt."""

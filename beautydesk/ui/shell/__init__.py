"""The application shell: the main window, its menus and its dialogs."""

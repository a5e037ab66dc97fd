"""The dialogs that review the persons of a directory."""

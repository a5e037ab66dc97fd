"""The card beside the grid."""

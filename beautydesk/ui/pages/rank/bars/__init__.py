"""The rows above and below the grid."""

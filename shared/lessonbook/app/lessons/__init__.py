"""Making, changing and listing lessons."""

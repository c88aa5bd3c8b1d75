"""The `lessonbook` command."""

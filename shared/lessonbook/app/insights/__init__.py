"""What people are shown about the whole: Insights and Health."""

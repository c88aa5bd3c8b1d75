"""Who may see and change a lesson, and the review of shared ones."""

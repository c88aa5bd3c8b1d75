"""What `Lessonbook` delegates to. The pasteable files hold none of it."""

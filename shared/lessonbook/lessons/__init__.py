"""What people do with lessons: teach, edit, share and delete them."""

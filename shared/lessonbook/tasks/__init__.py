"""What we ask a language model: for each task a prompt, a typed answer and an aptitude test."""

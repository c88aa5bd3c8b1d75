"""Whether replies follow their lessons: checks and replays."""

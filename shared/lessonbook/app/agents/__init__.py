"""What agents have beside lessons: briefings, drafts and episodes."""

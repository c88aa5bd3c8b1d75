"""The files that we read and write: JSON Lines, CSV, plain text, the host's feedback export and errlore's data."""

"""Import and export: JSON Lines, CSV, plain text and Open WebUI's feedback export."""

"""What ratings teach: confidence, known issues, trust and lift."""

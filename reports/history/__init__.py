"""History as text, pictures and the trend site."""

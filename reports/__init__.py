"""Comparisons and history as people see them: Markdown, the terminal, plots and pages."""

"""What the commands ask for: one paired run, and the jobs that are made of such runs."""

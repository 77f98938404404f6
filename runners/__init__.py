"""Checkouts, builds, workers, suites and readers: everything that produces a run."""

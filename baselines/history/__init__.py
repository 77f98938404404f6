"""A branch's past: the store, change points and stored baselines."""

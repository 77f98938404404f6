"""The demo: a small kernel library, three edits to it, and what warpwatch makes of them."""

"""What a result is judged against: the other side, a reference, or history."""

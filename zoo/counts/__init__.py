"""Co-occurrence counts: what they are and how they are made."""

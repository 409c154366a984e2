"""What a release is: its layout, its records, and the words that describe it."""

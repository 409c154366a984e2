"""What a word is. Both the Spark tasks and the reader-only install use these rules."""

"""The `blend` measure, which combines text, authors and names."""

"""Questions that are answered from a home's counts, with no dump read and no JVM."""

"""The process from which Spark forks its Python workers."""

import sys

if __name__ == "__main__":
    # Spark puts its own archives first on the path. They hold no bytecode, and are indexed again
    # before every task, which costs seconds; the installed pyspark is the same code.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()

    from pyspark.daemon import manager

    manager()

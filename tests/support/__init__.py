"""What the tests share. It needs NumPy and nothing else, so the benchmark can use it too."""

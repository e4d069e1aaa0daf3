"""The NumPy scripts of examples/numpy, timed whole in each library, for scripts.py."""

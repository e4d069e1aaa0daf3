"""The data operations and factorisations, for dense.py."""

"""Each job in the libraries that bench/peers.py compares berth with."""

"""The interfaces of methods, and the runs that train them."""

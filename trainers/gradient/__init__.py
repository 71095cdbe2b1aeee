"""The engine that trains any loss formula by gradient."""

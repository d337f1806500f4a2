"""Buying real workers' recorded answers. Real workers err together: no PAC guarantee applies."""

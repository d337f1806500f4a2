"""Sites that open their own tables. `world.py` runs at the driver, and `site.py` at each site."""

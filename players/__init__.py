"""What only a player knows: its distribution, the target, and its noise."""

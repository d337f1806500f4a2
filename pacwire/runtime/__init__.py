"""Where the center and the players run: in this process, or on Ray."""

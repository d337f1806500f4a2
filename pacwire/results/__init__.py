"""What trials found, and how it is kept. It knows no scenario, world or runner."""

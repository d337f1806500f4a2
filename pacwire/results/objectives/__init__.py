"""What a run is judged by. Each objective owns its table, its sentences and its advice."""

"""Many trials, with a file for each kind of study."""

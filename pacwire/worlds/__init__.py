"""The `[world]` table of a scenario: who the players are."""

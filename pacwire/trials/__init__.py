"""From a scenario to its trials' results."""

"""The sources' claims, each with the experiment that tests it."""

"""The steps of boosting across sites, in which no row leaves its site."""

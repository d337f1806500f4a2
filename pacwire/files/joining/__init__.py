"""Several files, usually one for each site, read as one table."""

"""Self-contained HTML pages, with figures fit for a paper."""

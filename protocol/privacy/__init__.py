"""What may leave a site: the rules, the noise, and the accounting of differential privacy."""

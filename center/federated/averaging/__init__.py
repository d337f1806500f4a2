"""What `fedavg`, `fedprox`, `scaffold` and `fedadam` share."""

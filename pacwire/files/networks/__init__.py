"""Files of networks, in the formats that people bring them."""

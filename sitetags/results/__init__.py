"""What can be done with finished records."""

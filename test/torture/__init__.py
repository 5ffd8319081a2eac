"""Random work and random crashes, with the outcome checked. See README.md."""

"""What the two scripts share: flags, the terminal, and failing in one line."""

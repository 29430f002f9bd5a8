"""Text as a network should see it: one spelling, sentences, placeholders and tokens."""

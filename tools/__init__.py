"""What the project's scripts share: their set-up, and a binding of libclarion."""

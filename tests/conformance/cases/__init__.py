"""A module for each family of ops. Its cases() yields Case and Difference objects."""

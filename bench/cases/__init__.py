"""The cases, in a module for each family. A module lists its groups in GROUPS."""

"""Every op against implementations that others wrote. docs/conformance.md describes it."""

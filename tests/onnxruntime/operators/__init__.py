"""Tests of single operators."""

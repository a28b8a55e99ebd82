"""Reads a column of data from a CSV, TSV or xlsx file."""

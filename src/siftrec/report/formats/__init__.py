"""Sections, tables and charts in each format, with users' text escaped as that format needs."""

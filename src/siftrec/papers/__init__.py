"""Reproductions of papers. Each package has one paper's preset, tables and figures."""

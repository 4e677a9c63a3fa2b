"""The five papers' tables, beside what the lab measures."""

"""Editors' corrections of photos and topics: their records, and what a sequence of them amounts to."""

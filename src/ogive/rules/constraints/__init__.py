"""Constraints on which items an examinee may be given."""

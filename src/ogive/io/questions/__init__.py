"""Importing questions from QTI 2 and 3, Canvas and Moodle."""

"""What an operator does with many sessions: enrolling, timing, correcting, exporting, erasing."""

"""What of a study may leave the institute."""

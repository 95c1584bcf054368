"""Values to any accuracy, in ball arithmetic."""

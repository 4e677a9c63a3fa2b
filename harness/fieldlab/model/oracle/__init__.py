"""Big-integer ground truth, and operands chosen to break arithmetic."""

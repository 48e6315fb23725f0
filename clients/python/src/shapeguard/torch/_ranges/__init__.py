"""What users declare with Dims and marks, and inputs of those sizes."""

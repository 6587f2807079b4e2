"""What users ask for, composed from the packages beneath."""

"""All that goes through the review folder: approval, evidence, opinions and decisions."""

"""Branch and bound over time: prove that a limit holds, or find the moment that breaks it.

Greater values are worse. A search samples moments, bounds the intervals between them, and splits
the intervals whose bounds leave a doubt. Once the verdict is certain, it *refines* the worst value
for as long as its budget lasts.
"""

"""What people, models and outside engines say about a scene, and the folder that records it.

A check has two halves. `measuring` reads the scene once and gives a `MeasuredScene`. `resolving`
holds that value against the review folder and gives a `Result`, with no stage and no renderer, so
it can be run again after every new record. `approval`, `decisions`, `submissions`, `imports`,
`judge` and `triage` add the records.
"""

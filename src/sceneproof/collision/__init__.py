"""Distance, contact and overlap among a scene's parts, in the world frame and in metres.

At one moment, a `Snapshot` holds the parts' boxes in a tree, and their triangles on demand. A
`ContactGraph` over it says which things touch, directly or through others.

Through a span of time:

1. A `PairQuery` says which subjects are tested against which targets.
2. The `BroadPhase` keeps static parts in a snapshot, and gathers the others into `RigidGroup`s.
   `candidate_pairs` finds those whose swept boxes come near each other, and when.
3. The narrow phase takes each as two `SweptBody`s, in the frame of one of them. As in conservative
   advancement, it skips time only where a bound on the motion proves that safe, so nothing tunnels:
   points move along straight chords, padded by their *chord error*, and an interval in which that
   leaves a doubt is bisected.

The checker and the builder ask the same questions here: `clashes` finds what interpenetrates, and
a `SupportGraph` what nothing holds up. `sweeping` tests trial poses. Queries on triangles are in
`geometry`.
"""

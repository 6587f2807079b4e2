"""Objects as posed geometry, and what can be measured on them. World frame, metres."""

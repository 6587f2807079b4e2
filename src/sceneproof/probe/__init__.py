"""How much would a contract notice? Plant faults in a good scene, and check each."""

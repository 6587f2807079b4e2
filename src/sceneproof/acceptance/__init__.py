"""Everything that decides: the contract, the runner, the result and the verdict."""

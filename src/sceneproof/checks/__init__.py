"""What can be asked of a scene: the checks of a contract and the rules that need none."""

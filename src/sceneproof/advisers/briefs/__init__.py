"""What an owner hands over in place of a contract."""

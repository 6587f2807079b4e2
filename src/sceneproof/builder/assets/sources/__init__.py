"""The sources of assets that an owner configures, and the clients of the generators."""

"""Variables that are found by name: `get_variable`, its scopes, templates, and the base of layers."""

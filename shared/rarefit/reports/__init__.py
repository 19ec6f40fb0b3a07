"""Charts, the model card and notebook views, drawn from plain bodies and arrays."""

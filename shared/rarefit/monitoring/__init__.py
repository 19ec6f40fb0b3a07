"""Watch a served version: drift, live performance, and the paired test of the gate."""

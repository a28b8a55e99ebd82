"""The lines and sentences that several derivations share."""

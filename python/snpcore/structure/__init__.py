"""Relatives, families and ancestry. No trait is used."""

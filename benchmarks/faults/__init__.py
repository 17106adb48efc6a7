"""Kills the processes of a working Atlas, and checks what is left: see docs/faults.md."""

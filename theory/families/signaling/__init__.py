"""Signaling, persuasion and static Stackelberg games. Everyone minimises."""

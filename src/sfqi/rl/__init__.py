"""Reinforcement learning from fixed batches of transitions."""

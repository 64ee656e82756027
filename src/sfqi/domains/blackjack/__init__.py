"""The multi-task blackjack of the NIPS 2014 talk."""

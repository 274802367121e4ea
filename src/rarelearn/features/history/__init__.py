"""What each customer, card or terminal did before, as columns."""

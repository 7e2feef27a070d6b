"""The ways in. Each archives its files, makes a `Delivery` of them and submits it."""

"""Forecasts of cost, and how well they held."""

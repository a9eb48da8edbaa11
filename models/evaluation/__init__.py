"""Scoring and calibrating trained models. Neither inference nor training imports this."""

"""Prolific, from launch to payment."""

"""The one loader, which every caller runs."""

"""The sentences and tables that several reports share."""

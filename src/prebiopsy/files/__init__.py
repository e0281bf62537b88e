"""Reading files within limits, writing them whole, and the record of what a run may replace."""

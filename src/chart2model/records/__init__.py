"""Health records in any format, read into four frames: patients, periods of observation, events and notes."""

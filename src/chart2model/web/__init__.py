"""The chart review app: parse a request, call the library, show."""

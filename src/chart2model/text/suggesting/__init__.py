"""Other ways in which a site's notes write a user's terms."""

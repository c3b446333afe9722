"""Heart-disease risk factors, as the 2014 i2b2/UTHealth task defined them."""

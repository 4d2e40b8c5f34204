"""JVWL as published: areas from RSSI, then a regressor on images within them."""

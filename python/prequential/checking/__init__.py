"""What was read from price files, series by series, for a look before they are scanned."""

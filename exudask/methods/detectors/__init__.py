"""One detector a file: the file has its name, and names its class `METHOD`."""

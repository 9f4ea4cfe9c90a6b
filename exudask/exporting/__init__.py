"""Tables and pictures as files, and who owns an output."""

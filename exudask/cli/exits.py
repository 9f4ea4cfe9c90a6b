"""The exit statuses, other than 0."""

ERROR = 1
WRONG_USAGE = 2
#: Done, but files failed in this call, or an export has pending rows.
INCOMPLETE = 3

"""This release's version, and the header in which each side of a request names its own."""

VERSION = "0.2.0"
VERSION_HEADER = "Tsgd-Sweep-Version"
